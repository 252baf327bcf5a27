"""The training service's tables. Reports are stored as their API messages."""

import sqlalchemy as sa

from likewise_runtime.tables import NAMING

metadata = sa.MetaData(naming_convention=NAMING)

# A lens without a row is at version 0. `studied` is the Signature of the last training set.
# `switches` counts the changes of the live version, so that search can order pushes.
# `weights_due` is set until the triplets service has people's weights as they stand.
# `encoders` are version 0's. Empty means those that the catalog began with.
# `completed` is the Signature of the reference items that the last untrained version was given.
# `last_training` is a LastTraining.
states = sa.Table(
    "training_lenses",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("lens", sa.Text, primary_key=True),
    sa.Column("live_version", sa.Integer, nullable=False, default=0),
    sa.Column("held", sa.Boolean, nullable=False, default=False),
    sa.Column("curve", sa.LargeBinary, nullable=False, default=b""),
    sa.Column("studied", sa.LargeBinary, nullable=False, default=b""),
    sa.Column("switches", sa.Integer, nullable=False, server_default="0"),
    sa.Column("weights_due", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("encoders", sa.Text, nullable=False, server_default=""),
    sa.Column("completed", sa.LargeBinary),
    sa.Column("last_training", sa.LargeBinary),
)

# `fold_keys` are the blobs of the same fit with each cross-validation fold left out.
metrics = sa.Table(
    "training_metrics",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("lens", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("has_been_live", sa.Boolean, nullable=False),
    sa.Column("fold_keys", sa.JSON, nullable=False),
    sa.Column("result", sa.LargeBinary, nullable=False),
)

annotators = sa.Table(
    "training_annotators",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("lens", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("report", sa.LargeBinary, nullable=False),
)

# A catalog's last change of encoders. `versions` has each lens's [version, held] from before it.
encoder_changes = sa.Table(
    "training_encoder_changes",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("operation", sa.Text, nullable=False),
    sa.Column("encoders", sa.Text, nullable=False),
    sa.Column("versions", sa.JSON, nullable=False),
)
