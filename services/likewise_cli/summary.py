"""Where a catalog stands, for `likewise status` and the end of `likewise run`."""

from typing import Any

import click

from likewise import Client
from likewise_cli.output import print_table, printable


def summarise(client: Client) -> dict[str, Any]:
    catalog, lens, metric = client.catalogs.get(), client.lenses.get(), client.metrics.live()
    indexed = client.search.index().item_count
    backlog = client.operations.backlog()
    tags = list(client.tags.summaries())
    encoders = client.encoders.get()
    root = client.tree.node()
    accuracy = metric.figures.accuracy.value if metric.figures.HasField("accuracy") else None
    return {
        "catalog": catalog.name,
        "lens": lens.name,
        "items": catalog.item_count,
        "indexed": indexed,
        "encoders": [{"kind": each.kind, "model": each.model} for each in encoders.encoders],
        "warnings": list(encoders.warnings),
        "answers": lens.answer_count,
        "metric": {"version": metric.version, "method": metric.method, "accuracy": accuracy},
        "tree": {
            "version": root.tree.version,
            "nodes": root.tree.node_count,
            "published_version": root.tree.published_version,
            "branches": [{"id": n.id, "name": n.name, "size": n.size} for n in root.children],
        },
        "tags": {
            "distinct": len(tags),
            "given": sum(tag.given_count for tag in tags),
            "accepted": sum(tag.accepted_count for tag in tags),
            "auto": sum(tag.auto_count for tag in tags),
            "suggested": sum(tag.suggested_count for tag in tags),
        },
        "waiting": [
            *({"service": s.service, "work": "events", "error": s.error} for s in backlog.services),
            *({"service": o.service, "work": o.kind, "error": o.error} for o in backlog.operations),
        ],
    }


def print_summary(summary: dict[str, Any]) -> None:
    metric, tree, tags = summary["metric"], summary["tree"], summary["tags"]
    judged = f", {metric['accuracy']:.1%} on held-out answers" if metric["accuracy"] else ""
    published = f"version {tree['published_version']}" if tree["published_version"] else "none"
    counts = ", ".join(f"{count:,} {state}" for state, count in tags.items())
    reads = (
        f"{e['kind']} ({e['model']})" if e["model"] else e["kind"] for e in summary["encoders"]
    )
    lines = {
        "Catalog": f"{summary['catalog']}: {summary['items']:,} items, "
        f"{summary['indexed']:,} searchable",
        "Reads": printable(", ".join(reads)) or "nothing yet",
        "Lens": f"{summary['lens']}: {summary['answers']:,} answers",
        "Metric": f"version {metric['version']} ({metric['method']}){judged}",
        "Tree": f"version {tree['version']}, {tree['nodes']:,} nodes; published: {published}",
        "Tags": counts if tags["distinct"] else "none yet; tag a few items to get suggestions",
    }
    for label, text in lines.items():
        click.echo(f"{label:8} {text}")
    for warning in summary["warnings"]:
        click.echo(printable(f"Warning  {warning}"))
    for work in summary["waiting"]:
        error = f" ({work['error']})" if work["error"] else ""
        click.echo(printable(f"Waiting  {work['service']}: {work['work']}{error}"))
    if tree["branches"]:
        click.echo()
        print_table(["branch", "items"], ((b["name"], b["size"]) for b in tree["branches"]))
