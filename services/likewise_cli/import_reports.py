"""What the command line says about a file, before and after it is imported."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import click

from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import sources_pb2
from likewise_cli.output import print_json, printable
from likewise_formats.survey import Finding

NOTES_SHOWN = 20
_EXAMPLES_SHOWN = 5
_FATES = {
    sources_pb2.DROP_STATE_KEPT: "kept",
    sources_pb2.DROP_STATE_DELETED: "deleted",
    sources_pb2.DROP_STATE_LISTED_ELSEWHERE: "another source lists it",
    sources_pb2.DROP_STATE_RETURNED: "listed again",
}


@dataclass
class Report:
    run: pb.Import
    failed: list[pb.ImportFailure]
    dropped: list[sources_pb2.DroppedItem] = field(default_factory=list)

    @property
    def items(self) -> int:
        return self.run.stored


def print_report(report: Report, as_json: bool = False) -> None:
    run = report.run
    counts = {"added": run.added, "changed": run.changed, "unchanged": run.unchanged}
    print_notes("Left out", run.warnings, run.warning_count)
    if as_json:
        failed = [{"source": failure.source, "reason": failure.reason} for failure in report.failed]
        counts |= {"removed": run.removed}
        warned = {"warnings": list(run.warnings), "warning_count": run.warning_count}
        dropped = [
            {"id": one.id, "title": one.title, "deleted": _FATES[one.state] == "deleted"}
            for one in report.dropped
        ]
        more = {"source": run.source, "dropped": dropped}
        print_json({"items": report.items, "failed": failed, **counts, **warned, **more})
        return
    print_notes("Failed", report.failed, len(report.failed))
    lines = [f"Dropped: {_named(one.id, one.title)}: {fate(one)}" for one in report.dropped]
    _print_some(lines[:NOTES_SHOWN], run.dropped)
    counts |= {"failed": run.failed} | ({"removed": run.removed} if run.removed else {})
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items())
    click.echo(f"{report.items:,} items stored: {summary}.")
    if images := sum(failure.item_stored for failure in report.failed):
        click.echo(f"Images that failed, of items that were stored all the same: {images:,}.")


def print_notes(
    label: str, notes: Sequence[pb.IngestFailure | pb.ImportFailure], count: int
) -> None:
    """The first few of `count`."""
    _print_some([f"{label}: {note.source}: {note.reason}" for note in notes[:NOTES_SHOWN]], count)


def print_findings(findings: Sequence[Finding]) -> None:
    for finding in findings:
        click.echo(f"{finding.heading}: {finding.count:,}.", err=True)
        for name, note in finding.examples[:_EXAMPLES_SHOWN]:
            click.echo(printable(f"  {name}: {note}" if note else f"  {name}"), err=True)


def print_preview(preview: sources_pb2.ImportPreview) -> None:
    samples = {
        "Add": preview.added,
        "Change": preview.changed,
        "Lose tags": preview.untagged,
        "Fail": preview.failed,
        "Drop": preview.dropped,
    }
    for label, sample in samples.items():
        lines = [
            f"{label}: {_named(one.id, one.title)}" + (f": {one.note}" if one.note else "")
            for one in sample.items[:NOTES_SHOWN]
        ]
        _print_some(lines, sample.count, err=False)
    click.echo(
        f"Nothing is stored yet: {preview.added.count:,} to add, {preview.changed.count:,} to "
        f"change, {preview.unchanged_count:,} unchanged, {preview.failed.count:,} failing, "
        f"{preview.dropped.count:,} dropped (--prune deletes {preview.deletable_count:,})."
    )


def fate(item: sources_pb2.DroppedItem) -> str:
    return _FATES[item.state]


def _named(item_id: str, title: str) -> str:
    return f"{item_id} ({title[:80]})" if title else item_id


def _print_some(lines: Sequence[str], count: int, err: bool = True) -> None:
    for line in lines:
        click.echo(printable(line), err=err)
    if count > len(lines):
        click.echo(f"... and {count - len(lines):,} more.", err=err)
