"""Decisions, renames, merges, re-imports and undo, against a plain model."""

import random
from copy import deepcopy

import grpc
import pytest

from likewise import LikewiseError, NewItem
from likewise.v1.catalog_pb2 import TAG_STATE_ACCEPTED as ACCEPTED
from likewise.v1.catalog_pb2 import TAG_STATE_GIVEN as GIVEN
from likewise.v1.catalog_pb2 import TAG_STATE_REJECTED as REJECTED
from likewise.v1.catalog_pb2 import ListTagRenamesRequest
from tests.photos import photo

NAMES, IDS = list("abcde"), ["1", "2", "3", "4"]
PHOTO = photo()


def states(client):
    return {item.id: {tag.tag: tag.state for tag in item.tags} for item in client.items.all()}


def held(client):
    return {
        i: {t for t, state in own.items() if state != REJECTED} for i, own in states(client).items()
    }


def test_a_merge_keeps_the_shops_tag_says_so_first_and_can_be_undone(client, likewise):
    client.items.ingest(
        [NewItem("a", [PHOTO], tags=["Shoes"]), NewItem("b", [PHOTO], tags=["trainers"])]
    )
    client.items.reject_tag("trainers", ["a"])
    before = states(client)
    planned = client.tags.preview_rename("trainers", "shoes")
    assert (planned.merged, planned.new_spelling) == (True, "Shoes")
    assert (planned.held_count, planned.target_count, planned.overruled_count) == (1, 1, 1)
    assert (
        "merges into 'Shoes'" in likewise("tags", "rename", "trainers", "shoes", "--dry-run").stdout
    )
    assert states(client) == before and not client.tags.renames()

    client.items.rename_tag("trainers", "shoes")
    assert states(client) == {"a": {"shoes": GIVEN}, "b": {"shoes": GIVEN}}
    [merge] = client.tags.renames()
    client.items.rename_tag("shoes", "SHOES")
    with pytest.raises(LikewiseError, match="only the latest") as caught:
        client.tags.undo_rename(merge.id)
    assert caught.value.code == grpc.StatusCode.FAILED_PRECONDITION
    assert client.tags.undo_rename().new_spelling == "SHOES"
    client.items.accept_tag("shoes", ["b"])
    client.tags.undo_rename(merge.id)
    assert states(client) == before | {"b": {"shoes": ACCEPTED, "trainers": ACCEPTED}}
    assert "no rename to undo" in likewise("tags", "undo-rename").stderr


class Model:
    def __init__(self):
        self.feeds, self.names, self.decided = {}, {name: name for name in NAMES}, {}

    def given(self, item):
        return {self.names[tag] for tag in self.feeds.get(item, ())}

    def holds(self, item, tag):
        return self.decided.get((item, tag), tag in self.given(item))

    def in_use(self, tag):
        return any(tag in self.given(item) or (item, tag) in self.decided for item in IDS)

    def states(self):
        return {
            item: dict.fromkeys(self.given(item), GIVEN)
            | {
                t: ACCEPTED if yes else REJECTED
                for (i, t), yes in self.decided.items()
                if i == item
            }
            for item in self.feeds
        }

    def rename(self, old, new):
        merges = self.in_use(new)
        for item in IDS:
            holds = self.holds(item, old) or self.holds(item, new)
            said = {self.decided.pop((item, tag), None) for tag in (old, new)}
            if True in said:
                self.decided[item, new] = True
            elif False in said and not holds and (item in self.feeds or not merges):
                self.decided[item, new] = False
        self.names = {tag: new if name == old else name for tag, name in self.names.items()}


@pytest.mark.parametrize("seed", range(2))
def test_no_tag_disappears_unless_that_was_asked_for(client, seed):
    rng, model, history = random.Random(seed), Model(), []
    for _ in range(70):
        item, (tag, other) = rng.choice(IDS), rng.sample(NAMES, 2)
        action = rng.choice(
            ["feed", "feed", "decide", "decide", "rename", "rename", "undo", "delete"]
        )
        before = held(client)
        if action == "feed":
            model.feeds[item] = rng.sample(NAMES, rng.randrange(4))
            client.items.ingest([NewItem(item, [PHOTO], tags=model.feeds[item])])
        elif action == "delete" and item in model.feeds:
            del model.feeds[item]
            client.items.delete([item])
        elif action == "decide" and item in model.feeds:
            verdict = rng.choice([True, False, None])
            items = client.items
            calls = {True: items.accept_tag, False: items.reject_tag, None: items.withdraw_decision}
            calls[verdict](tag, [item])
            current = (
                tag not in client.rpc.catalog.ListTagRenames(ListTagRenamesRequest()).new_names
            )
            model.decided[item, tag if current else model.names[tag]] = verdict
            model.decided = {pair: yes for pair, yes in model.decided.items() if yes is not None}
        elif action == "rename" and model.in_use(tag):
            earlier = deepcopy(model)
            model.rename(tag, other)
            history = [*history[-19:], (earlier, dict(model.decided), tag, other)]
            client.items.rename_tag(tag, other)
            assert held(client) == {
                i: {other if t == tag else t for t in own} for i, own in before.items()
            }
        elif action == "undo" and history:
            earlier, merged, old, new = history.pop()
            client.tags.undo_rename()
            model.names, now = earlier.names, states(client)
            for item in IDS:
                later = model.decided.get((item, new))
                if later == merged.get((item, new)):
                    outcome = {t: earlier.decided.get((item, t)) for t in (old, new)}
                else:
                    # A later decision stays, on the tags that it can have been about.
                    merges = earlier.in_use(new)
                    was_old = old in model.given(item) or (item, old) in earlier.decided
                    outcome = {
                        old: later if was_old or not merges else None,
                        new: later if merges or new in model.given(item) else None,
                    }
                    if later and item in now:
                        assert ACCEPTED in (now[item].get(old), now[item].get(new))
                outcome[old] = model.decided.get((item, old), outcome[old])
                model.decided |= {(item, t): yes for t, yes in outcome.items()}
            model.decided = {pair: yes for pair, yes in model.decided.items() if yes is not None}
        assert states(client) == model.states()
