"""`likewise ingest`."""

import json
import re
import sys
from collections.abc import Container, Iterator
from itertools import islice
from pathlib import Path

import click

from likewise import Client
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.embedding_pb2 import GetEncodersRequest
from likewise_cli.groups import cli
from likewise_cli.import_reports import (
    NOTES_SHOWN,
    Report,
    print_findings,
    print_preview,
    print_report,
)
from likewise_cli.local_sources import announce, describe, path_name, read_local
from likewise_cli.output import PARTLY_FAILED, json_option, print_json, printable, replacing
from likewise_cli.progress import bar, settle
from likewise_cli.source_options import allow_network_option, source_options
from likewise_cli.target import Target, pass_target
from likewise_domain.readings import Ask, Reading
from likewise_formats.failures import read_failed_ids, write_failures
from likewise_formats.sources import Source, SourceOptions, open_source
from likewise_formats.survey import Survey


@cli.command()
@click.argument("path", metavar="SOURCE", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Print each product as JSON, and store nothing.")
@click.option(
    "--preview", is_flag=True, help="Say what would be added, changed and dropped; store nothing."
)
@json_option
@click.option(
    "--source",
    "name",
    metavar="NAME",
    help="Its source.  [default: the one at its path or with its products, else a new one]",
)
@click.option("--forget", is_flag=True, help="Use no option that its source remembers.")
@click.option(
    "--partial",
    is_flag=True,
    help="It holds only some of its source's products, so none is dropped.",
)
@click.option("--prune", is_flag=True, help="Delete the items that this source no longer lists.")
@click.option("--yes", is_flag=True, help="Prune even if that deletes most of the catalog.")
@click.option(
    "--failures",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write failures to this CSV.  [default: in LIKEWISE_HOME/failures, if there are any]",
)
@click.option(
    "--retry",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Read only the products that this CSV of failures names.",
)
@allow_network_option
@source_options
@pass_target
def ingest(
    target: Target,
    path: Path,
    options: SourceOptions,
    dry_run: bool,
    preview: bool,
    forget: bool,
    partial: bool,
    as_json: bool,
    name: str | None,
    prune: bool,
    yes: bool,
    failures: Path | None,
    retry: Path | None,
    network_settings: dict[str, str],
) -> None:
    """Add or update the products of a folder, a zip or a feed.

    A feed is CSV, TSV, xlsx, ods, JSON or XML: a table of your own, or a store's export. It is
    recognised by its content, and may be gzipped. Its source remembers the options for next time.
    """
    if prune and (retry or dry_run or partial):
        raise click.UsageError("--prune needs a whole ingest: not --retry, --partial or --dry-run")
    if preview and (dry_run or retry):
        raise click.UsageError("--preview goes with neither --dry-run nor --retry")
    if network_settings and target.server:
        raise click.UsageError("with --server, its operator sets LIKEWISE_ALLOW_NETWORKS there")
    only = read_failed_ids(retry) if retry else None
    if dry_run:
        with open_source(path, options) as source:
            click.echo(printable(describe(source)), err=True)
            sys.exit(_print_products(source, only))
    if not path.exists():  # Before the services start.
        raise click.ClickException(printable(f"{path}: there is no such file or folder"))
    ask = Ask(options, path_name(path), name or "", forget, partial, prune)
    with target.connect(**network_settings) as client, read_local(client, path, ask) as reading:
        announce(reading, ask)
        if preview:
            _preview(client, reading, as_json)
            return
        report = _store(client, reading, only)
        if report.failed or failures or retry:
            failures = failures or _failures_file(target.catalog, report.run.source)
            with replacing(failures) as draft:
                write_failures(draft, ((f.item_id, f.source, f.reason) for f in report.failed))
        if prune:
            report.run = _prune(client, report.run, yes)
        if report.run.dropped:
            dropped = client.sources.dropped(report.run.id)
            report.dropped = list(islice(dropped, None if as_json else NOTES_SHOWN))
        _settle(client)
    print_report(report, as_json)
    if report.failed:
        click.echo(printable(f"To try only these again, add: --retry {failures}"), err=True)
    if network_settings and any("--allow-network" in f.reason for f in report.failed):
        click.echo("A Likewise that already runs keeps the ranges it was started with.", err=True)
    if report.run.prune_refusal:
        raise click.ClickException(f"nothing was pruned: {report.run.prune_refusal}; add --yes")
    sys.exit(PARTLY_FAILED if report.failed else 0)


def ingest_reading(client: Client, reading: Reading) -> Report:
    """Stores a source's products, and waits until every service has caught up."""
    report = _store(client, reading, None)
    _settle(client)
    return report


def ingest_source(client: Client, source: Source) -> Report:
    """The same for a file that is read as it is, under its path."""
    return ingest_reading(client, Reading(source, {}, name=path_name(source.name)))


def _store(client: Client, reading: Reading, only: Container[str] | None) -> Report:
    source = reading.source
    total, survey = source.count(only), Survey(source, looks_for_files=False)
    client.catalogs.create(client.catalog, exist_ok=True)
    with bar("Ingesting", total) as progress:
        run = client.feeds.sync(
            reading.name,
            _inputs(source, only, survey),
            total=total,
            format=source.format,
            feed_time=source.modified,
            retry=only is not None or reading.partial,
            on_result=lambda _: progress.update(),
            without_photos=source.without_photos,
            options=reading.options_message,
            kept_facets=reading.kept_facets,
            guard_source=reading.by_content,
            file_name=path_name(source.name),
        )
    # Products without a photo are among the failures, or were asked for.
    print_findings([finding for finding in survey.findings() if finding.kind != "no_photo"])
    return Report(run, list(client.feeds.failures(run.id)))


def _inputs(source: Source, only: Container[str] | None, survey: Survey) -> Iterator[pb.ItemInput]:
    for product in source.select(only):
        survey.observe(product)
        yield pb.ItemInput(**source.as_item(product))


def _preview(client: Client, reading: Reading, as_json: bool) -> None:
    client.catalogs.create(client.catalog, exist_ok=True)
    source = reading.source
    survey = Survey(source)
    preview = client.sources.preview(
        reading.name,
        _inputs(source, None, survey),
        partial=reading.partial,
        without_photos=source.without_photos,
        kept_facets=reading.kept_facets,
    )
    print_findings(survey.findings())
    print_json({"source": reading.name, "preview": preview}) if as_json else print_preview(preview)


def _settle(client: Client) -> None:
    settle(client)
    for warning in client.rpc.embedding.GetEncoders(GetEncodersRequest()).warnings:
        click.echo(printable(warning), err=True)


def _prune(client: Client, run: pb.Import, confirmed: bool) -> pb.Import:
    if all(other.id == run.id for other in client.feeds.imports(run.source)):
        note = f"{run.source} is a new source, so it has dropped nothing; --source names another."
        click.echo(printable(note), err=True)
    run = client.feeds.prune(run.id, confirm=confirmed)
    question = f"{run.prune_refusal.capitalize()}. Delete them?"
    if run.prune_refusal and sys.stdin.isatty() and click.confirm(question, err=True):
        return client.feeds.prune(run.id, confirm=True)
    return run


def _print_products(source: Source, only: Container[str] | None) -> int:
    code = only_words = 0
    survey = Survey(source)
    for product in source.select(only):
        survey.observe(product)
        only_words += product.has_only_words
        for warning in product.warnings:
            click.echo(printable(f"Left out: {product.id[:200]}: {warning}"), err=True)
        if product.problem:
            where = product.id[:200] or f"line {product.line}"
            click.echo(printable(f"Failed: {where}: {product.problem}"), err=True)
            code = PARTLY_FAILED
        else:
            line = json.dumps(product.as_dry_run(), ensure_ascii=False)
            sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()
    print_findings(survey.findings())
    if only_words and not source.without_photos:
        note = f"Products without a photo, which only --without-photos stores: {only_words:,}."
        click.echo(note, err=True)
    return code


def _failures_file(catalog: str, source: str) -> Path:
    from likewise_runtime.settings import Settings

    stem = re.sub(r"[^\w-]+", "-", Path(source).name, flags=re.ASCII)[:100]
    return Settings().home / "failures" / f"{catalog}-{stem}.csv"
