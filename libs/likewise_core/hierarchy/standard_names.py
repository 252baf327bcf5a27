"""The names of a standard taxonomy, found by how a title spells its noun."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from likewise_core.hierarchy._languages import Language
from likewise_core.standards.categories import Path, Standard
from likewise_core.standards.mentions import choices


class StandardNames:
    """`phrases` are a catalog's nouns. Its branches decide between categories of one name."""

    def __init__(self, standard: Standard, language: Language, phrases: Iterable[str]) -> None:
        self._language = language
        self._paths: dict[str, list[Path]] = defaultdict(list)
        self._spellings: dict[str, str] = {}
        for path in standard.paths:
            listed = choices(path[-1])
            for choice in listed:
                self._paths[self._key(choice)].append(path)
            if listed == [path[-1]]:
                self._spellings[self._key(path[-1])] = path[-1]
        self._uses: dict[Path, float] = defaultdict(float)
        for phrase, count in Counter(phrases).items():
            for path in (paths := self._paths.get(self._key(phrase), [])):
                for depth in range(1, len(path)):
                    self._uses[path[:depth]] += count / len(paths)

    def path(self, phrase: str) -> Path:
        """Empty if the list has no such category."""
        return max(self._paths.get(self._key(phrase), []), key=self._use, default=())

    def spelling(self, phrase: str) -> str:
        """The list's, if it has a category of just that name."""
        return self._spellings.get(self._key(phrase), phrase)

    def _use(self, path: Path) -> list[float]:
        return [self._uses.get(path[:depth], 0) for depth in (1, 2, 3)]

    def _key(self, phrase: str) -> str:
        return "".join(map(self._language.key, self._language.words(phrase)))
