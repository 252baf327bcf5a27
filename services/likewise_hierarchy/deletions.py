"""What a deleted lens leaves here that the runtime cannot find by its name."""

import sqlalchemy as sa

from likewise_hierarchy import placers
from likewise_hierarchy.tables import dendrograms, placements, tallies, trees
from likewise_hierarchy.trees import Lens
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Event


def drop_lens(context: Context, event: Event) -> None:
    lens = Lens(event.catalog, event.lens)
    with context.lock("dendrogram", *lens), context.read() as sql:
        keys = list(sql.scalars(sa.select(dendrograms.c.blob_key).where(lens.rows_of(dendrograms))))
    for key in (*keys, placers.folder_of(context, lens)):
        context.blobs.delete(key)
    its_trees = sa.select(trees.c.id).where(lens.rows_of(trees))
    with context.lock(*lens), context.write() as tx:
        for table in (placements, tallies):
            tx.sql.execute(table.delete().where(table.c.tree.in_(its_trees)))
        # In the same write, so that nothing is placed in a tree that is about to go.
        tx.sql.execute(trees.delete().where(lens.rows_of(trees)))
