"""How fully a text spells out each of many names, such as "Coffee & Tea Cups"."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from likewise_core.arrays import Floats
from likewise_core.lexical import word_weights

_CHOICE = re.compile(r"[,&/]|\s(?:and|und|et)\s")
_ENDING = re.compile(r"(?<=\w{3})(ies|es|(?<!s)s|e|y)$")


class Mentions:
    def __init__(self, names: Sequence[str]) -> None:
        phrases = [_phrases(name) for name in names]
        self._starts = np.cumsum([0] + [len(its) for its in phrases])[:-1]
        uses = Counter(stem for its in phrases for stem in set().union(*its))
        self._columns = {stem: column for column, stem in enumerate(uses)}
        shares = [_shares(phrase, uses, len(names)) for its in phrases for phrase in its]
        self._shares = self._matrix(shares).T.tocsr()
        self._lengths = np.array([len(phrase) for its in phrases for phrase in its], np.float32)

    def __call__(self, texts: Sequence[str]) -> Floats:
        """[texts, names]: 0 for no word in common, and 1 for a one-word name as the text's noun."""
        stems = self._matrix([_stems(text) for text in texts])
        found = (stems.sign() @ self._shares).toarray()
        scores = (stems @ self._shares).toarray() * found**2 * np.sqrt(self._lengths)
        best: Floats = np.maximum.reduceat(scores, self._starts, axis=1)
        return best

    def half_said(self, texts: Sequence[str]) -> Floats:
        """For each name: 0 if the texts together have all of its words or none, and at most 1."""
        stems = self._matrix([{stem: 1.0 for text in texts for stem in _stems(text)}])
        found = np.maximum.reduceat((stems @ self._shares).toarray()[0], self._starts)
        shares: Floats = 4 * found * (1 - found)
        return shares

    def _matrix(self, rows: Sequence[dict[str, float]]) -> sparse.csr_array:
        known = [
            {self._columns[s]: w for s, w in row.items() if s in self._columns} for row in rows
        ]
        starts = np.cumsum([0] + [len(row) for row in known])
        values = np.array([weight for row in known for weight in row.values()], np.float32)
        columns = np.array([column for row in known for column in row], np.int64)
        return sparse.csr_array((values, columns, starts), (len(rows), len(self._columns)))


def _stem(word: str) -> str:
    """Enough to match a plural with its singular."""
    return _ENDING.sub("", word)


def _stems(text: str) -> dict[str, float]:
    """Neighbouring words also count as one, for "eye shadow" may be listed as "Eyeshadow"."""
    stems: dict[str, float] = {}
    for choice in text.split("&"):
        weights = word_weights(choice)
        most = max(weights.values(), default=1)
        stems |= {_stem(a + b): (weights[b] / most) ** 2 for a, b in pairwise(weights)}
        stems |= {_stem(word): (weight / most) ** 2 for word, weight in weights.items()}
    return stems


def choices(name: str) -> list[str]:
    """The things that a name lists. In "Coffee & Tea Cups" the last lends its noun to the first."""
    *others, last = [choice.split() for choice in _CHOICE.split(name) if choice.strip()] or [[]]
    lent = [its + last[1:] if len(its) == 1 and its[0][-1] != "s" else its for its in others]
    return [" ".join(words) for words in (*lent, last)]


def _phrases(name: str) -> list[list[str]]:
    phrases = [list(word_weights(choice)) for choice in choices(name)]
    phrases += [["".join(words)] for words in phrases if len(words) == 2]
    return [[_stem(word) for word in words] for words in phrases]


def _shares(phrase: list[str], uses: Counter[str], count: int) -> dict[str, float]:
    """Rare words count more, and the last, which is the noun, double."""
    weights = {stem: float(np.log1p(count / uses[stem])) for stem in phrase}
    for stem in phrase[-1:]:
        weights[stem] *= 2
    return {stem: weight / sum(weights.values()) for stem, weight in weights.items()}
