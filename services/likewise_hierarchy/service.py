"""The hierarchy service: what it does on events, and its jobs."""

from functools import partial

import sqlalchemy as sa
from google.protobuf.message import Message

from likewise_hierarchy import names, rewordings, tables
from likewise_hierarchy.builder import Builder
from likewise_hierarchy.deletions import drop_lens
from likewise_hierarchy.dendrograms import Dendrograms
from likewise_hierarchy.follower import Follower
from likewise_hierarchy.servicer import HierarchyServicer
from likewise_hierarchy.standards.proposals import MAP_STANDARD, map_draft
from likewise_hierarchy.trees import BUILD, BUILD_DELAY_S, NAME, REFILE, Lens
from likewise_hierarchy.views import Views
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.operations.run import Run
from likewise_runtime.service import Job, Service


def build(context: Context) -> Service:
    views, dendrograms = Views(context), Dendrograms(context)
    follower = Follower(views)

    def lenses_of(event: Event) -> list[Lens]:
        """The event's lens, or else all lenses of its catalog that have a tree."""
        query = sa.select(tables.trees.c.lens).filter_by(catalog=event.catalog).distinct()
        with context.read() as sql:
            found = [event.lens] if event.lens else list(sql.scalars(query))
        return [Lens(event.catalog, lens) for lens in found]

    def look_again(event: Event) -> None:
        for lens in lenses_of(event):
            follower.look_again(lens, event.item_ids)

    def rename_soon(event: Event) -> None:
        for lens in lenses_of(event):
            rewordings.note(views, lens, event.item_ids)

    def place(event: Event) -> None:
        for lens in lenses_of(event):
            follower.look_again(lens, event.item_ids, reindexed=True)
            rewordings.note(views, lens, event.item_ids, placed=True)

    def follow_labels(event: Event) -> None:
        look_again(event)
        rename_soon(event)

    def rebuild(event: Event) -> None:
        with context.write() as tx:
            tx.schedule(BUILD, event.catalog, event.lens, delay=BUILD_DELAY_S)

    def drop_placements(event: Event) -> None:
        doomed = sa.select(tables.trees.c.id).filter_by(catalog=event.catalog)
        with context.write() as tx:
            for table in (tables.placements, tables.tallies):
                tx.sql.execute(table.delete().where(table.c.tree.in_(doomed)))

    def refile(run: Run) -> None:
        from likewise_hierarchy import refile_job

        refile_job.refile(views, follower, run)

    def one_at_a_time(job: Job) -> Job:
        """New names in the middle of a build would make the build start again."""

        def in_turn(run: Run) -> Message | None:
            with context.lock("job", run.catalog, run.lens):
                return job(run)

        return in_turn

    return Service(
        servicer=HierarchyServicer(views, dendrograms),
        tables=tables.metadata,
        handlers={
            Topic.ITEMS_INDEXED: place,
            Topic.ITEMS_DELETED: look_again,
            Topic.ITEMS_STORED: rename_soon,
            Topic.TAGS_CHANGED: follow_labels,
            Topic.INDEX_SWITCHED: rebuild,
            Topic.CATALOG_DELETED: drop_placements,
            Topic.LENS_DELETED: partial(drop_lens, context),
        },
        jobs={
            MAP_STANDARD: partial(map_draft, views),
            BUILD: one_at_a_time(Builder(views, follower, dendrograms)),
            REFILE: one_at_a_time(refile),
            NAME: one_at_a_time(partial(names.rename_draft, views)),
        },
        direct=("GetTreeRevision",),
    )
