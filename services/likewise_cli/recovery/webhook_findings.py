"""Webhooks that need a look. A receiver's trouble is no fault of the deployment."""

from collections.abc import Iterator

import sqlalchemy as sa

from likewise_catalog.tables import webhooks
from likewise_catalog.webhooks import registry
from likewise_cli.recovery.consistency import Finding


def troubled_webhooks(sql: sa.Connection) -> Iterator[Finding]:
    for row in sql.execute(sa.select(webhooks).order_by(webhooks.c.catalog)).all():
        webhook = registry.as_message(sql, row)
        if (cause := webhook.pause_reason or webhook.error) or webhook.failed_count:
            counts = f"{webhook.pending_count:,} waiting and {webhook.failed_count:,} given up"
            detail = f"{counts}: {cause or 'see `likewise webhooks replay`'}"
            yield Finding(f"webhook {row.id} of {row.catalog}", True, detail)
