"""`likewise evaluate`: the benchmarks' figures, on the user's own catalog."""

from typing import Any

import click
import grpc

from likewise import Client, LikewiseError
from likewise.v1 import tagging_pb2, training_pb2
from likewise_cli.commands.metrics import percent, print_annotators, print_comparison
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target

_LEVELS = range(1, 6)
_DEEPEST_CATEGORY = 3


@cli.command()
@json_option
@pass_target
def evaluate(target: Target, as_json: bool) -> None:
    """Measure the metric, the people, the tree and the tagger on this catalog."""
    with target.connect() as client:
        settle(client)
        live = client.metrics.live()
        tagging = client.tags.evaluate()
        report: dict[str, Any] = {
            "metric": live,
            "against_no_answers": _against_version_0(client),
            "learning_curve": client.metrics.learning_curve(),
            "annotators": list(client.metrics.annotators()),
            "tree": _tree_against_categories(client),
            "tagger": follow(client, tagging, tagging_pb2.TaggerEvaluation),
        }
    if as_json:
        print_json(report)
        return
    click.secho(f"Metric: version {live.version} ({live.method}) is live", bold=True)
    if report["against_no_answers"] is None:
        click.echo("There are no answers or tags to measure it on.")
    else:
        print_comparison(report["against_no_answers"])
    click.secho("\nLearning curve", bold=True)
    _print_curve(report["learning_curve"])
    click.secho("\nPeople", bold=True)
    print_annotators(report["annotators"])
    click.secho("\nTree: NMI with the catalog's categories", bold=True)
    _print_tree(report["tree"], learned_from_them=live.tagged_item_count > 0)
    click.secho("\nTagger", bold=True)
    _print_tagger(report["tagger"])


def _against_version_0(client: Client) -> training_pb2.MetricComparison | None:
    try:
        return follow(client, client.metrics.compare(0), training_pb2.MetricComparison)
    except LikewiseError as error:
        if error.code != grpc.StatusCode.FAILED_PRECONDITION:
            raise
        return None


def _tree_against_categories(client: Client) -> list[dict[str, Any]]:
    """A row for each depth of the items' first category path that tells more items apart."""
    from likewise_core.hierarchy import cut, level, nmi

    paths = {i.id: tuple(i.categories[0].levels) for i in client.items.all() if i.categories}
    if len(set(paths.values())) < 2:
        return []
    ids, linkage = client.tree.linkage()
    known = [row for row, item_id in enumerate(ids) if item_id in paths]
    levels = [level(linkage, depth)[known] for depth in _LEVELS]
    rows: list[dict[str, Any]] = []
    for depth in range(1, _DEEPEST_CATEGORY + 1):
        numbers: dict[tuple[str, ...], int] = {}
        truth = [numbers.setdefault(paths[ids[row]][:depth], len(numbers)) for row in known]
        if len(numbers) > (rows[-1]["categories"] if rows else 1):
            rows.append(
                {
                    "category_depth": depth,
                    "categories": len(numbers),
                    "items": len(known),
                    "nmi_by_level": [nmi(nodes, truth) for nodes in levels],
                    "nmi_of_cut": nmi(cut(linkage, len(numbers))[known], truth),
                }
            )
    return rows


def _print_curve(curve: training_pb2.LearningCurve) -> None:
    if curve.points:
        print_table(
            ["answers", f"accuracy on {curve.held_out_count:,} held-out answers (90% interval)"],
            ([point.answer_count, percent(point.accuracy)] for point in curve.points),
        )
    click.echo(curve.advice)


def _print_tree(rows: list[dict[str, Any]], learned_from_them: bool) -> None:
    if not rows:
        click.echo("The catalog has no categories to measure it against.")
        return
    print_table(
        ["category depth", "categories", *(f"level {n}" for n in _LEVELS), "cut into as many"],
        (
            [row["category_depth"], row["categories"]]
            + [f"{score:.3f}" for score in (*row["nmi_by_level"], row["nmi_of_cut"])]
            for row in rows
        ),
    )
    if learned_from_them:
        click.echo("The metric learned from these categories, so this is not a held-out figure.")


def _print_tagger(found: tagging_pb2.TaggerEvaluation) -> None:
    if not found.held_out_count:
        click.echo("Too few items have tags or categories to measure it.")
        return
    click.echo(
        f"Method {found.method}, on {found.held_out_count:,} held-out items, "
        f"giving each its {found.tags_per_item} best:"
    )
    print_table(
        ["precision", "recall", "F1", "tags ever right", "one-error", "average precision", "AUC"],
        [
            [f"{score:.1%}" for score in (found.precision, found.recall, found.f1)]
            + [f"{found.n_plus} of {found.tag_count}"]
            + [f"{score:.1%}" for score in (found.one_error, found.average_precision, found.auc)]
        ],
    )
    click.echo(
        f"At a precision target of {found.target_precision:.0%}, {found.auto_count:,} tags are "
        "automatic"
        + (
            f": {found.auto_precision:.1%} are right, and they find {found.auto_recall:.1%} of all."
            if found.auto_count
            else "."
        )
    )
