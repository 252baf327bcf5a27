"""The rows of sources, and how they are shown."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import sqlalchemy as sa

from likewise.v1 import sources_pb2 as pb
from likewise.v1.catalog_pb2 import SourceOptions
from likewise_catalog import catalogs, imports, items, tables
from likewise_catalog.sources import drops
from likewise_catalog.tables import listings, sources
from likewise_formats.products import is_url
from likewise_runtime.errors import AlreadyExists, InvalidArgument, NotFound
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.pages import page

_MOST_HOURS = 31 * 24
_LONGEST_URL = 4000
_MOST_MATCHED = 1000
_MOST_FACETS = 200

Row = sa.Row[Any]


def require(sql: sa.Connection, catalog: str, name: str) -> Row:
    catalogs.require(sql, catalog)
    if "\0" in name or (row := _find(sql, catalog, name)) is None:
        raise NotFound(f"the catalog {catalog!r} has no source {name[:200]!r}")
    return row


def shown(sql: sa.Connection, catalog: str, name: str) -> pb.Source:
    return _shown(sql, require(sql, catalog, name))


def list_page(sql: sa.Connection, request: pb.ListSourcesRequest) -> pb.ListSourcesResponse:
    catalogs.require(sql, request.catalog)
    query = sa.select(sources).filter_by(catalog=request.catalog)
    rows, token = page(sql, query, request, [sources.c.name])
    return pb.ListSourcesResponse(sources=[_shown(sql, r) for r in rows], next_page_token=token)


def match(sql: sa.Connection, catalog: str, ids: Sequence[str]) -> list[pb.SourceMatch]:
    ids = [one for one in ids if "\0" not in one] if ids else []
    stored = items.rows_of(sql, catalog, ids, ["feed_tags"])
    query = sa.select(listings.c.source, listings.c.item_id).filter_by(catalog=catalog)
    listed = defaultdict(list)
    for name, item in sql.execute(query.where(listings.c.item_id.in_(list(stored)))):
        listed[name].append(item)
    runs = tables.imports.c
    latest = sa.select(sa.func.max(runs.id)).where(
        runs.catalog == catalog, runs.source == sources.c.name
    )
    order = sa.func.coalesce(latest.scalar_subquery(), 0).desc()
    rows = sql.execute(sa.select(sources).filter_by(catalog=catalog).order_by(order)).all()
    found = []
    for row in [row for row in rows if row.name in listed or not ids][:_MOST_MATCHED]:
        found.append(one := pb.SourceMatch(source=_message(sql, row)))
        one.listed_count = len(listed[row.name])
        if one.source.format == "folder" and not ids:
            one.id_folder = _id_folder(sql, row)
        if row.options is None:
            tags = (tag for item in listed[row.name] for tag in stored[item].feed_tags)
            facets = {tag.partition(":")[0] for tag in tags if ":" in tag}
            one.facets.extend(sorted(facets - {""})[:_MOST_FACETS])
    return found


def create(sql: sa.Connection, request: pb.CreateSourceRequest) -> None:
    catalogs.require(sql, request.catalog)
    _check_free(sql, request.catalog, request.name)
    if not request.schedule.url:
        raise InvalidArgument("a new source needs a URL; importing a file makes its own source")
    sql.execute(sources.insert().values(catalog=request.catalog, name=request.name))
    change = pb.UpdateSourceRequest(
        catalog=request.catalog,
        name=request.name,
        url=request.schedule.url,
        every_hours=request.schedule.every_hours,
        prune=request.schedule.prune,
        options=request.options,
    )
    update(sql, change)


def update(sql: sa.Connection, request: pb.UpdateSourceRequest) -> str:
    """Returns its name."""
    row = require(sql, request.catalog, request.name)
    values = {
        name: getattr(request, name) if request.HasField(name) else row._mapping[name]
        for name in ("url", "every_hours", "prune")
    }
    # A form sends back the address as it was shown.
    values["url"] = row.url if values["url"] == _masked(row.url) else _checked(values["url"])
    if not 0 <= values["every_hours"] <= _MOST_HOURS:
        raise InvalidArgument(f"a source is read every 1 to {_MOST_HOURS} hours, or 0 for never")
    if not values["url"]:
        if request.every_hours:
            raise InvalidArgument("only a source with a URL can have a schedule")
        values |= {"every_hours": 0, "prune": False}
    if values["url"] != row.url:
        values["sync_error"] = ""
    if values["every_hours"] != row.every_hours:
        wait = 3600 * values["every_hours"] if _latest(sql, row) else 0
        values["next_sync"] = time.time() + wait
    if request.HasField("options"):
        options = SourceOptions.FromString(request.options.SerializeToString())
        root = SourceOptions.FromString(row.options or b"").image_root
        options.image_root = root if options.image_root == _masked(root) else options.image_root
        values["options"] = imports.stored_options(options)
    sql.execute(sources.update().filter_by(catalog=row.catalog, name=row.name).values(values))
    if not request.HasField("new_name") or request.new_name == row.name:
        return str(row.name)
    _check_free(sql, row.catalog, request.new_name)
    _move(sql, row.catalog, [row.name], request.new_name)
    rename = sources.update().filter_by(catalog=row.catalog, name=row.name)
    sql.execute(rename.values(name=request.new_name))
    return request.new_name


def merge(sql: sa.Connection, request: pb.MergeSourcesRequest) -> None:
    catalog, names = request.catalog, sorted(set(request.names) - {request.into})
    if not 0 < len(names) <= _MOST_MATCHED:
        raise InvalidArgument(f"name from 1 to {_MOST_MATCHED:,} other sources to merge into it")
    kept = require(sql, catalog, request.into)
    others = [require(sql, catalog, name) for name in names]
    others.sort(key=lambda row: -(run.id if (run := _latest(sql, row)) else 0))
    values = {"options": next((r.options for r in (kept, *others) if r.options is not None), None)}
    if synced := next((row for row in (kept, *others) if row.url), None):
        schedule = ("url", "every_hours", "prune", "next_sync", "sync_error")
        values |= {name: synced._mapping[name] for name in schedule}
    newer, every = listings.alias(), [*names, kept.name]
    superseded = sa.exists().where(
        newer.c.catalog == catalog,
        newer.c.item_id == listings.c.item_id,
        newer.c.source.in_(every),
        newer.c.import_id > listings.c.import_id,
    )
    of_these = listings.delete().filter_by(catalog=catalog).where(listings.c.source.in_(every))
    sql.execute(of_these.where(superseded))
    _move(sql, catalog, names, kept.name)
    sql.execute(sources.delete().filter_by(catalog=catalog).where(sources.c.name.in_(names)))
    sql.execute(sources.update().filter_by(catalog=catalog, name=kept.name).values(values))
    if whole := imports.latest_whole(sql, catalog, kept.name):
        drops.record(sql, catalog, kept.name, whole)


def forget(sql: sa.Connection, catalog: str, name: str) -> None:
    require(sql, catalog, name)
    key = {"catalog": catalog, "source": name}
    runs = sa.select(tables.imports.c.id).filter_by(**key)
    for table in (tables.import_failures, tables.import_drops):
        sql.execute(table.delete().where(table.c.import_id.in_(runs)))
    for table in (listings, tables.imports):
        sql.execute(table.delete().filter_by(**key))
    sql.execute(sources.delete().filter_by(catalog=catalog, name=name))


def _find(sql: sa.Connection, catalog: str, name: str) -> Row | None:
    return sql.execute(sa.select(sources).filter_by(catalog=catalog, name=name)).first()


def _check_free(sql: sa.Connection, catalog: str, name: str) -> None:
    imports.check_source_name(name)
    if _find(sql, catalog, name):
        raise AlreadyExists(f"there is a source {name!r} already; choose another name")


def _move(sql: sa.Connection, catalog: str, names: Sequence[str], to: str) -> None:
    for table in (listings, tables.imports):
        of_these = table.update().filter_by(catalog=catalog).where(table.c.source.in_(names))
        sql.execute(of_these.values(source=to))


def _latest(sql: sa.Connection, row: Row) -> Row | None:
    query = sa.select(tables.imports).filter_by(catalog=row.catalog, source=row.name)
    return sql.execute(query.order_by(tables.imports.c.id.desc()).limit(1)).first()


def _message(sql: sa.Connection, row: Row) -> pb.Source:
    source = pb.Source(name=row.name, sync_error=row.sync_error)
    if row.options is not None:
        source.options.CopyFrom(SourceOptions.FromString(row.options))
    if run := _latest(sql, row):
        source.format = run.format
        source.last_import.CopyFrom(imports.as_message(run))
    source.whole_import_id = whole = imports.latest_whole(sql, row.catalog, row.name)
    count = _listed(row, sa.func.count())
    source.item_count = sql.scalar(count.where(listings.c.import_id >= whole)) or 0
    source.dropped_count = sql.scalar(count.where(listings.c.import_id < whole)) or 0
    if row.url:
        schedule = source.schedule
        schedule.url, schedule.prune = _masked(row.url), row.prune
        schedule.every_hours = row.every_hours
    if row.every_hours:
        source.next_sync_time.CopyFrom(timestamp(row.next_sync))
    return source


def _shown(sql: sa.Connection, row: Row) -> pb.Source:
    source = _message(sql, row)
    shared = _listed(row, sa.func.count()).where(drops.elsewhere(row.catalog, row.name))
    source.shared_count = sql.scalar(shared) or 0
    if is_url(source.options.image_root):
        source.options.image_root = _masked(source.options.image_root)
    return source


def _listed(row: Row, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
    query = sa.select(*columns).select_from(listings)
    return query.where(listings.c.catalog == row.catalog, listings.c.source == row.name)


def _id_folder(sql: sa.Connection, row: Row) -> str:
    first = sql.scalar(_listed(row, listings.c.item_id).limit(1)) or ""
    folder = "".join(first.partition("/")[:2]) if "/" in first else ""
    outside = sa.func.substr(listings.c.item_id, 1, len(folder)) != folder
    return "" if sql.scalar(_listed(row, listings.c.item_id).where(outside).limit(1)) else folder


def _checked(url: str) -> str:
    if not (url := url.strip()):
        return ""
    try:
        parts = urlsplit(url)
        is_valid = is_url(url) and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or len(url) > _LONGEST_URL or re.search(r"[\x00-\x20\x7f]", url):
        raise InvalidArgument("a source's address is an http or https URL, without spaces")
    if "***" in url:
        raise InvalidArgument("*** stands for a part that is not shown; give the whole address")
    return url


def _masked(url: str) -> str:
    address, mark, query = re.sub(r"(?<=://)[^/?#]*@", "***@", url, count=1).partition("?")
    return address + mark + re.sub(r"(?:^|(?<=&))([^&=]*=)?[^&]+", r"\1***", query)
