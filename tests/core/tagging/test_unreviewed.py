"""An item that nobody reviewed is no example against the tags that people gave."""

import numpy as np
import pytest

from likewise_core.encoders import RELEASED
from likewise_core.tagging.distance import take
from likewise_core.tagging.labels import annotate
from likewise_core.tagging.storage import dump_tagger, load_tagger
from likewise_core.tagging.tagger import fit_tagger
from likewise_core.tagging.terms import ItemTags


def automatic_tags(kinds, accepted, first):
    """Of the items from `first` on, whose photos show their kinds."""
    noise = np.random.default_rng(0).normal(size=(len(kinds), 16)) * 0.15
    features = {RELEASED[0].main.name: (np.eye(16)[kinds] + noise).astype(np.float32)}
    items = {str(row): ItemTags(accepted=frozenset(tags)) for row, tags in enumerate(accepted)}
    tagger = load_tagger(dump_tagger(fit_tagger(RELEASED, features, items)))
    embedded = tagger.embed(take(features, slice(first, None)))
    chosen = tagger.automatic(embedded, tagger.score(embedded, list(items)[first:]), 0.9)
    return [set(np.array(tagger.tags)[row]) for row in chosen]


@pytest.mark.parametrize(("later", "on_sale"), [(25, 1), (300, 1), (60, 20)])
def test_later_products_and_a_new_tag_take_no_threshold_away(later, on_sale):
    kinds = np.arange(120 + later) % 8
    accepted = [[f"kind{kind}"] for kind in kinds[:120]] + [[]] * later
    accepted[120 : 120 + on_sale] = [["sale"]] * on_sale
    found = automatic_tags(kinds, accepted, 120)
    assert all(tags <= {f"kind{kind}"} for tags, kind in zip(found, kinds[120:], strict=True))
    assert np.mean(list(map(len, found))) > 0.9


def test_tags_do_not_spread_to_kinds_that_nobody_reviewed():
    kinds = np.array([0, 1] * 20 + list(range(8)) * 15)
    found = automatic_tags(kinds, [[f"kind{kind}"] for kind in kinds[:40]] + [[]] * 120, 40)
    assert (
        np.mean([tags == {f"kind{k}"} for tags, k in zip(found, kinds[40:], strict=True) if k < 2])
        > 0.9
    )
    assert not any(tags for tags, kind in zip(found, kinds[40:], strict=True) if kind >= 2)


def test_a_facet_that_only_people_made_can_be_single_valued():
    items = [ItemTags(accepted=frozenset([f"fit:{n % 2}", "use:a", f"use:{n}"])) for n in range(4)]
    assert annotate(items).single_facets == ("fit",)


@pytest.mark.parametrize("passed_over", [2, 5])
def test_a_lone_tag_that_nobody_rejected_is_never_automatic(passed_over):
    """Someone tagged the wooden watches, and left the few others, which look the same."""
    kinds = np.array([0] * (60 + passed_over) + list(range(1, 8)) * 10)
    assert not any(automatic_tags(kinds, [["wood"]] * 60 + [[]] * (passed_over + 70), 60))
