"""`likewise answers import` and `likewise export answers`."""

import sys
from pathlib import Path

import click

from likewise.answers import NewAnswer
from likewise_cli.groups import cli, export
from likewise_cli.output import (
    PARTLY_FAILED,
    json_option,
    output_option,
    print_json,
    printable,
    replacing,
)
from likewise_cli.progress import bar
from likewise_cli.target import Target, pass_target, target_options

_FAILURES_SHOWN = 20


@cli.group()
@target_options
def answers() -> None:
    """Bring in answers that were collected elsewhere."""


@answers.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--encoding", default="", help="The file's encoding, if it is not recognised.")
@click.option(
    "--delimiter", default="", help="The separator between cells, if it is not recognised."
)
@click.option("--sheet", default="", help="The sheet of a workbook.")
@json_option
@pass_target
def import_answers(target: Target, file: Path, as_json: bool, **options: str) -> None:
    """Import a CSV of item ids: anchor, near and far.

    The columns annotator and outcome ("tie" for can't tell) are optional. A bad row fails alone,
    and rows that the lens already has are skipped, so a mended file can be imported again.
    """
    from likewise_formats.answers import read_answers
    from likewise_formats.tables import TableOptions

    with target.connect() as client:
        rows = list(read_answers(file, TableOptions(**options), client.items.existing))
        with bar("Importing", len(rows), "answer", iterable=rows, delay=1) as progress:
            result = client.answers.add(NewAnswer(*row[1:]) for row in progress)
    failed = [
        {"source": f"{file}:{rows[failure.index].line}", "reason": failure.reason}
        for failure in result.failures
    ]
    if as_json:
        print_json(
            {"imported": result.imported_count, "skipped": result.skipped_count, "failed": failed}
        )
    else:
        for failure in failed[:_FAILURES_SHOWN]:
            click.echo(printable(f"{failure['source']}: {failure['reason']}"), err=True)
        if more := failed[_FAILURES_SHOWN:]:
            click.echo(f"... and {len(more):,} more; --json lists them all.", err=True)
        click.echo(
            f"Answers: {result.imported_count:,} imported, "
            f"{result.skipped_count:,} already there, {len(failed):,} failed."
        )
    if failed:
        sys.exit(PARTLY_FAILED if len(failed) < len(rows) else 1)


@export.command("answers")
@output_option
@pass_target
def export_answers(target: Target, output: Path) -> None:
    """The lens's answers, as the CSV that `answers import` reads."""
    from likewise_formats.answers import write_answers

    with target.connect() as client, replacing(output) as partial:
        rows = (
            NewAnswer(a.anchor.item_id, a.near.item_id, a.far.item_id, a.annotator, a.tie)
            for a in client.answers.all()
        )
        count = write_answers(partial, rows)
    click.echo(f"Wrote {count:,} answers to {output}.", err=True)
