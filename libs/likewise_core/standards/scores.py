"""How well a product's words, and its group's name, suit each category. Scores are log odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likewise_core import lexical
from likewise_core.arrays import Floats
from likewise_core.departments import EXAMPLES
from likewise_core.neighbours import nearest
from likewise_core.standards.categories import Standard
from likewise_core.standards.mentions import Mentions

Embed = Callable[[list[str]], Floats]
"""A sentence vector for each text."""


@dataclass(frozen=True)
class _Weights:
    """Of a likeness to a category's own name, and to the names above it."""

    own: float
    above: float


_TITLE_MEANING = _Weights(3.5, 1.5)
_NOUN_MEANING = _Weights(3, 2.2)
_TITLE_MENTION = _Weights(2.7, 2.5)
_TITLE_SPELLING = 3.6
_NAME_MEANING = 1.5
_NAME_MENTION = 1.7
_PARENT_MEANING = 1.0
_PARENT_MENTION = 1.5
_ANCESTOR_MEANING = 3.0
_ANCESTOR_MENTION = 0.9
_ANCESTOR_FADING = 0.5
"""What a name above the group counts for, against the one below it."""
_HALF_SAID = 2.0
"""Among many ties, one would say "clip" if they were Tie Clips."""
_DEPARTMENT = 3.5
_SYNONYM = 0.85
_CROWDING, _CROWD = 2.2, 10
"""Names that the model does not know lie close together, and near every other unknown word."""
_BREADTH = 1.4
"""A name such as "Clothing" suits many products, and is the best for few."""
_NOUN_WORDS = 2
_MOST_KEPT_TEXTS = 50_000


class Scorer:
    """Without a sentence model, that is without `embed` and `names`, only spelling counts."""

    def __init__(self, standard: Standard, embed: Embed | None, names: Floats | None) -> None:
        self.standard, self._embed = standard, embed
        self.mentions = Mentions(standard.names)
        self._terms = lexical.terms([(name, "") for name in standard.names])
        self._handicap = _BREADTH * np.log(standard.lineage.sum(axis=0))
        self._kept: dict[str, Floats] = {}
        if names is not None:
            # What all names share would make every text like the most general ones.
            self._centre = names.mean(axis=0)
            self._names = _unit(names - self._centre)
            self._above = _unit(standard.name_context @ self._names)
            self._handicap += _CROWDING * _crowding(self._names)[standard.own_names]

    @property
    def has_model(self) -> bool:
        return self._embed is not None

    def of_products(self, titles: Sequence[str], sentences: Floats | None) -> Floats:
        """[products, categories]. A row of zeros in `sentences` is read from its title."""
        standard, mentioned = self.standard, self.mentions(titles)
        spelled = lexical.terms([(title, "") for title in titles]) @ self._terms.T
        own = _TITLE_MENTION.own * mentioned + _TITLE_SPELLING * spelled
        scores: Floats = _TITLE_MENTION.above * mentioned @ standard.name_context.T - self._handicap
        if self.has_model and sentences is not None:
            # Brands and colours blur a title's vector, and its last words are free of them.
            nouns = self._meanings([_noun(title) for title in titles])
            whole = np.where(
                sentences.any(axis=1, keepdims=True), _unit(sentences - self._centre), nouns
            )
            own += (_TITLE_MEANING.own * whole + _NOUN_MEANING.own * nouns) @ self._names.T
            scores += (_TITLE_MEANING.above * whole + _NOUN_MEANING.above * nouns) @ self._above.T
        scores += own[:, standard.own_names]
        return scores

    def of_group(self, path: Sequence[str], titles: Sequence[str]) -> Floats:
        """For each category. A name speaks for its match, and also for everything under that.

        So do the names above it: where the list has no "Cheddar", the "Cheese" above it decides.
        """
        standard = self.standard
        texts = [path[-1] if path else "", " & ".join(path[:-1])]
        name, parents = self.mentions(texts)
        own, scores = _NAME_MENTION * name, _PARENT_MENTION * standard.name_context @ parents
        listed = min(1.0, float(name.max()))
        if self.has_model:
            name, parents = self._meanings(texts)
            own += _NAME_MEANING * self._names @ name + self._of_department(name, titles)
            scores += _PARENT_MEANING * self._above @ parents
            listed = (listed + bool((self._names @ name).max() > _SYNONYM)) / 2
        total: Floats = scores + self._spread(own)
        total -= _HALF_SAID * self.mentions.half_said([*path, *titles])[standard.own_names]
        for steps, ancestor in enumerate(reversed(path[:-1])):
            # A shop's top level is its loosest.
            weight = (2 - listed - (steps == len(path) - 2) / 2) * _ANCESTOR_FADING**steps
            total += weight * self._spread(self._of_ancestor(ancestor))
        return total

    def _of_department(self, name: Floats, titles: Sequence[str]) -> Floats:
        """The broad kind of its products stands in for a name above the group."""
        nouns = self._meanings([_noun(title) for title in titles]).mean(axis=0)
        likeness = self._meanings(list(EXAMPLES)) @ (name + nouns) / 2
        department = list(EXAMPLES.values())[likeness.argmax()]
        scores: Floats = _DEPARTMENT * max(0, likeness.max()) ** 2 * self._synonyms(department)
        return scores

    def _of_ancestor(self, name: str) -> Floats:
        scores: Floats = _ANCESTOR_MENTION * self.mentions([name])[0]
        if self.has_model:
            scores += _ANCESTOR_MEANING * self._synonyms(name)
        return scores

    def _synonyms(self, name: str) -> Floats:
        """Squared, since only a close likeness says anything about what lies below."""
        likeness: Floats = np.maximum(self._names @ self._meanings([name])[0], 0) ** 2
        return likeness

    def _spread(self, by_name: Floats) -> Floats:
        own = by_name[self.standard.own_names]
        spread: Floats = own + self.standard.inherited(own)
        return spread

    def _meanings(self, texts: Sequence[str]) -> Floats:
        if len(self._kept) > _MOST_KEPT_TEXTS:
            self._kept.clear()
        self._kept[""] = np.zeros_like(self._centre)
        if self._embed and (new := [t for t in dict.fromkeys(texts) if t not in self._kept]):
            self._kept.update(zip(new, _unit(self._embed(new) - self._centre), strict=True))
        return np.stack([self._kept[text] for text in texts])


def _crowding(names: Floats) -> Floats:
    """Each one's mean likeness to its nearest, itself included."""
    likeness: Floats = 1 - nearest(names, names, _CROWD)[1].mean(axis=1) / 2
    return likeness


def _noun(title: str) -> str:
    return " ".join(lexical.head_phrase(title)[-_NOUN_WORDS:]) or title.strip()


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return unit
