"""`likewise items patch`."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from likewise import Client
from likewise.attributes import Plain
from likewise.v1 import catalog_pb2 as pb
from likewise_cli.commands.catalogs import items
from likewise_cli.import_reports import print_notes
from likewise_cli.output import PARTLY_FAILED, json_option, print_json, printable
from likewise_cli.progress import bar, settle
from likewise_cli.source_options import decimal_mark_option, table_options
from likewise_cli.target import Target, pass_target
from likewise_formats.attributes import Value
from likewise_formats.patches import PatchFile, open_patches
from likewise_formats.tables import TableOptions


@items.command()
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option("--clear-blanks", is_flag=True, help="Let an empty cell remove its attribute.")
@json_option
@decimal_mark_option
@table_options
@pass_target
def patch(
    target: Target,
    path: Path,
    clear_blanks: bool,
    as_json: bool,
    decimal_mark: str | None,
    **reading: str | None,
) -> None:
    """Change attributes, such as price and in_stock, and nothing else.

    FILE is a table with the column `id` and a column for each attribute. An empty cell leaves its
    attribute as it is. It ends once filters see the new values. Nothing is embedded, trained or
    named again.
    """
    options = TableOptions(**{name: value for name, value in reading.items() if value})
    with target.connect() as client:
        known = client.items.attribute_types()
        with open_patches(path, known, options, decimal_mark or "", client.items.existing) as file:
            if new := [
                f"{name} ({kind})" for name, kind in file.types.items() if name not in known
            ]:
                click.echo(printable(f"New attributes: {', '.join(new)}."), err=True)
            counts, failed = send_patches(client, file, clear_blanks)
        settle(client, ["search"])
    changed, unchanged = counts[pb.INGEST_OUTCOME_CHANGED], counts[pb.INGEST_OUTCOME_UNCHANGED]
    if as_json:
        print_json({"changed": changed, "unchanged": unchanged, "failed": failed})
    else:
        print_notes("Failed", failed, len(failed))
        click.echo(f"{changed:,} changed, {unchanged:,} unchanged, {len(failed):,} failed.")
    sys.exit(PARTLY_FAILED if failed else 0)


def send_patches(
    client: Client, file: PatchFile, clear_blanks: bool = False
) -> tuple[Counter[int], list[pb.IngestFailure]]:
    """How many had each outcome, and the failures."""
    counts: Counter[int] = Counter()
    failed: list[pb.IngestFailure] = []

    def changes() -> Iterator[tuple[str, dict[str, Plain]]]:
        for row in file.patches(clear_blanks):
            if row.problem:
                source = f"line {row.line}" + (f" ({row.id})" if row.id else "")
                failed.append(pb.IngestFailure(source=source, reason=row.problem))
            else:
                yield row.id, {name: _plain(value) for name, value in row.attributes.items()}

    results = client.items.patch_stream(changes())
    with bar("Patching", len(file), iterable=results, delay=1) as progress:
        for result in progress:
            counts[result.outcome] += 1
            if result.outcome == pb.INGEST_OUTCOME_FAILED:
                failed += result.failures
    return counts, failed


def _plain(value: Value | None) -> Plain:
    if value and value.currency:
        return pb.AttributeValue(number=float(value.plain), currency=value.currency)
    return value.plain if value else None
