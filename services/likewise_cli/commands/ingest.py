"""`likewise ingest`."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import click

from likewise import Client, NewItem
from likewise.v1 import catalog_pb2 as pb
from likewise_cli.groups import cli
from likewise_cli.output import PARTLY_FAILED, json_option, print_json, printable
from likewise_cli.progress import bar, settle
from likewise_cli.target import Target, pass_target
from likewise_formats.errors import FormatError

if TYPE_CHECKING:
    from likewise_formats.products import Product
    from likewise_formats.sources import Source


@dataclass
class Report:
    items: int = 0
    failed: list[pb.IngestFailure] = field(default_factory=list)


@cli.command()
@click.argument("source", type=click.Path(path_type=Path))
@json_option
@pass_target
def ingest(target: Target, source: Path, as_json: bool) -> None:
    """Add or update the products of a folder or a feed."""
    from likewise_formats.sources import open_source

    with open_source(source) as opened, target.connect() as client:
        report = ingest_source(client, opened)
    if as_json:
        print_json({"items": report.items, "failed": report.failed})
    else:
        print_report(report)
    sys.exit(PARTLY_FAILED if report.failed else 0)


def ingest_source(client: Client, source: "Source") -> Report:
    """Stores a source's products, and waits until every service has caught up."""
    report = Report()
    client.catalogs.create(client.catalog, exist_ok=True)
    with bar("Reading", len(source)) as progress:
        for result in client.items.ingest_stream(_item(source, product) for product in source):
            report.items += result.outcome != pb.INGEST_OUTCOME_FAILED
            report.failed += result.failures
            progress.update()
    settle(client)
    return report


def print_report(report: Report) -> None:
    for failure in report.failed:
        click.echo(printable(f"Failed: {failure.source}: {failure.reason}"), err=True)
    click.echo(f"{report.items:,} items stored, {len(report.failed):,} failed.")


def _item(source: "Source", product: "Product") -> NewItem:
    images = [_image(source, reference) for reference in product.images]
    return NewItem(product.id, images, product.title, product.tags, product.categories)


def _image(source: "Source", reference: str) -> pb.ImageInput:
    try:
        return pb.ImageInput(reference=reference, data=source.read_image(reference))
    except FormatError as error:
        return pb.ImageInput(reference=reference, error=str(error))
