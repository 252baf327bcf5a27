"""`likewise train`, `likewise metrics` and `likewise annotators`."""

from collections.abc import Sequence
from itertools import groupby

import click

from likewise.v1 import training_pb2 as pb
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table, printable
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target, target_options
from likewise_domain.metric_labels import looks_at, reads

METHOD = click.Choice(["default", "resnet20", "resnet110", "finetune"])
_VERSION = click.IntRange(0, 2**31 - 1)


@cli.command()
@click.option("--method", type=METHOD, help="By default the lens's own.")
@click.option("--promote", is_flag=True, help="Make the result live even if it is not better.")
@click.option("--epochs", type=click.IntRange(1, 10_000), help="For a ResNet.  [default: 30]")
@json_option
@pass_target
def train(
    target: Target, method: str | None, promote: bool, epochs: int | None, as_json: bool
) -> None:
    """Train a metric, and promote it if it beats the live one on held-out evidence."""
    with target.connect() as client:
        settle(client, ["embedding"])
        operation = client.metrics.train(method or "", promote=promote, epochs=epochs or 0)
        result = follow(client, operation, pb.TrainingResult)
        settle(client)
        live, curve = client.metrics.live(), client.metrics.learning_curve()
    if as_json:
        print_json(result)
        return
    metric = result.metric
    click.echo(f"Version {metric.version} ({metric.method}) learned from {_sources(metric)}.")
    click.echo(f"It looks at: {looks_at(metric)}.")
    if result.stale_answer_count:
        click.echo(f"Left out: {result.stale_answer_count:,} answers about photos that have gone.")
    print_comparison(result.comparison)
    click.echo(metric.reason)
    click.echo(f"Version {live.version} is live.")
    if live.version != metric.version:
        click.echo(f"To use version {metric.version} all the same, train again with --promote.")
    if curve.points:
        click.echo(curve.advice)


@cli.group()
@target_options
def metrics() -> None:
    """List, compare and roll back a lens's metric versions."""


@metrics.command("list")
@json_option
@pass_target
def list_metrics(target: Target, as_json: bool) -> None:
    """List the versions, what each looks at, and its accuracy on the same held-out answers."""
    with target.connect() as client:
        found = list(client.metrics.all())
    if as_json:
        print_json(found)
        return
    for read, group in groupby(found, reads):
        if read:
            newest, *_, oldest = [m.version for m in group] * 2
            span = (
                f"Version {newest} reads"
                if newest == oldest
                else f"Versions {oldest} to {newest} read"
            )
            click.echo(printable(f"{span} {read}."))
    print_table(
        ["version", "state", "method", "trained (UTC)", "accuracy", "learned from", "looks at"],
        (
            [
                m.version,
                "live, held" if m.held else "live" if m.live else "",
                m.method,
                f"{m.create_time.ToDatetime():%Y-%m-%d %H:%M}" if m.version else "",
                _accuracy(m.score),
                _sources(m),
                looks_at(m),
            ]
            for m in found
        ),
    )


@metrics.command()
@click.argument("baseline", type=_VERSION)
@click.argument("candidate", type=_VERSION, required=False)
@json_option
@pass_target
def compare(target: Target, baseline: int, candidate: int | None, as_json: bool) -> None:
    """Measure CANDIDATE, by default the live version, against BASELINE on today's evidence."""
    with target.connect() as client:
        settle(client, ["embedding"])
        result = follow(client, client.metrics.compare(baseline, candidate), pb.MetricComparison)
    if as_json:
        print_json(result)
        return
    print_comparison(result)
    click.echo(f"Version {result.candidate_version}: {result.reason}")


@metrics.command()
@click.argument("version", type=_VERSION, required=False)
@pass_target
def rollback(target: Target, version: int | None) -> None:
    """Make VERSION, by default the previous one, live. It holds until `metrics release`.

    Going forward to the newest version ends the hold instead.
    """
    with target.connect() as client:
        live = client.metrics.roll_back(version)
        settle(client)
    hold = "held until `likewise metrics release`" if live.held else "nothing is held"
    click.echo(f"Version {live.version} is live, and {hold}.")


@metrics.command()
@pass_target
def release(target: Target) -> None:
    """End a rollback's hold, so that a better metric may go live again."""
    with target.connect() as client:
        client.metrics.release()
        settle(client)
        live = client.metrics.live()
    click.echo(f"Nothing is held. Version {live.version} is live.")


@cli.command()
@json_option
@pass_target
def annotators(target: Target, as_json: bool) -> None:
    """Show each person's reliability, and who seems to be guessing."""
    with target.connect() as client:
        settle(client, ["embedding", "training"])
        people = list(client.metrics.annotators())
    print_json(people) if as_json else print_annotators(people)


def print_comparison(comparison: pb.MetricComparison) -> None:
    sides = {
        comparison.baseline_version: comparison.baseline,
        comparison.candidate_version: comparison.candidate,
    }
    print_table(
        ["version", "held-out accuracy", "log-loss", "tag agreement", "look-alikes torn apart"],
        (
            [
                version,
                _accuracy(figures),
                f"{figures.log_loss:.3f}" if figures.HasField("log_loss") else "-",
                f"{figures.tag_agreement:.1%}" if figures.HasField("tag_agreement") else "-",
                f"{figures.neighbourhood_damage:.1%}",
            ]
            for version, figures in sides.items()
        ),
    )


def print_annotators(people: Sequence[pb.Annotator]) -> None:
    if not people:
        click.echo("Nobody has answered yet.")
        return
    print_table(
        ["annotator", "answers", "can't tell", "repeats kept", "reliability", "weight", ""],
        (
            [
                p.name or "(unnamed)",
                p.answer_count,
                p.tie_count,
                f"{p.consistent_repeat_count} of {p.repeat_count}",
                percent(p.reliability) if p.HasField("reliability") else "not known yet",
                f"{p.weight:.2f}",
                "flagged: seems to be guessing" if p.flagged else "",
            ]
            for p in people
        ),
    )


def percent(estimate: pb.Estimate) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def _accuracy(figures: pb.MetricFigures) -> str:
    return percent(figures.accuracy) if figures.HasField("accuracy") else "-"


def _sources(metric: pb.Metric) -> str:
    counts = {
        "answers": metric.answer_count,
        "tagged items": metric.tagged_item_count,
        "sorted items": metric.sorted_item_count,
        "triplets from tree edits": metric.constraint_count,
    }
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "nothing"
