"""How well a product's words, and its group's name, suit each category. Scores are log odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from likewise_core import lexical
from likewise_core.arrays import Floats
from likewise_core.standards.categories import Standard
from likewise_core.standards.mentions import Mentions

Embed = Callable[[list[str]], Floats]
"""A sentence vector for each text."""


@dataclass(frozen=True)
class _Weights:
    """Of a likeness to a category's own name, and to the names above it."""

    own: float
    above: float


_TITLE_MEANING = _Weights(4, 2)
_NOUN_MEANING = _Weights(2.5, 3.5)
_TITLE_MENTION = _Weights(4, 2.5)
_TITLE_SPELLING = 4.5
_NAME_MEANING = 2.0
_NAME_MENTION = 1.5
_PARENT_MEANING = 1.5
_PARENT_MENTION = 2.0
_BREADTH = 0.8
"""A name such as "Clothing" suits many products, and is the best for few."""
_NOUN_WORDS = 2
_MOST_KEPT_TEXTS = 50_000


class Scorer:
    """Without a sentence model, that is without `embed` and `names`, only spelling counts."""

    def __init__(self, standard: Standard, embed: Embed | None, names: Floats | None) -> None:
        self.standard, self._embed = standard, embed
        self.mentions = Mentions(standard.names)
        self._terms = lexical.terms([(name, "") for name in standard.names])
        self._breadth = _BREADTH * np.log(standard.lineage.sum(axis=0))
        self._kept: dict[str, Floats] = {}
        if names is not None:
            # What all names share would make every text like the most general ones.
            self._centre = names.mean(axis=0)
            self._names = _unit(names - self._centre)
            self._above = _unit(standard.name_context @ self._names)

    @property
    def has_model(self) -> bool:
        return self._embed is not None

    def of_products(self, titles: Sequence[str], sentences: Floats | None) -> Floats:
        """[products, categories]. A row of zeros in `sentences` is read from its title."""
        standard, mentioned = self.standard, self.mentions(titles)
        spelled = lexical.terms([(title, "") for title in titles]) @ self._terms.T
        own = _TITLE_MENTION.own * mentioned + _TITLE_SPELLING * spelled
        scores: Floats = _TITLE_MENTION.above * mentioned @ standard.name_context.T - self._breadth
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

    def of_group(self, path: Sequence[str]) -> Floats:
        """For each category. A name speaks for its match, and also for everything under that."""
        standard = self.standard
        texts = [path[-1] if path else "", " & ".join(path[:-1])]
        name, parents = self.mentions(texts)
        own, scores = _NAME_MENTION * name, _PARENT_MENTION * standard.name_context @ parents
        if self.has_model:
            name, parents = self._meanings(texts)
            own += _NAME_MEANING * self._names @ name
            scores += _PARENT_MEANING * self._above @ parents
        own = own[standard.own_names]
        total: Floats = scores + own + standard.inherited(own)
        return total

    def _meanings(self, texts: Sequence[str]) -> Floats:
        if len(self._kept) > _MOST_KEPT_TEXTS:
            self._kept.clear()
        self._kept[""] = np.zeros_like(self._centre)
        if self._embed and (new := [t for t in dict.fromkeys(texts) if t not in self._kept]):
            self._kept.update(zip(new, _unit(self._embed(new) - self._centre), strict=True))
        return np.stack([self._kept[text] for text in texts])


def _noun(title: str) -> str:
    return " ".join(lexical.head_phrase(title)[-_NOUN_WORDS:]) or title.strip()


def _unit(rows: Floats) -> Floats:
    unit: Floats = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return unit
