"""The words around a value that deny it, make it an imitation, or show that it is about
something else. English, German, French, Spanish, Italian, Dutch, Japanese and Chinese.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from likewise_core.tagging.terms import CATEGORY
from likewise_core.tagging.tokens import STOP, joined, tokenize

Verdict = Literal["stated", "hinted", "denied"]

_WINDOW = 10
_ASIDE_BEFORE, _ASIDE_AFTER = 6, 20


def _phrases(listed: str) -> list[str]:
    return [" ".join(tokenize(phrase).words) for phrase in listed.split(",")]


def _any(listed: str) -> str:
    return "(?:" + "|".join(map(re.escape, _phrases(listed))) + ")"


def _keys(listed: str) -> frozenset[str]:
    return frozenset(map(joined, listed.split(",")))


_NO = _any(
    "no, not, non, never, without, zero, neither, nor, free of, free from, instead of, unlike, "
    "alternative to, than, isn't, doesn't, ohne, kein, keine, keinen, keinem, keiner, nicht, "
    "frei von, statt, sans, pas, ni, aucun, aucune, sin, libre de, senza, privo di, sem, zonder, "
    "geen, без, 不含, 无, 無, 非, ノン"
)
_FILLER = _any(
    "any, added, a, the, made, contain, of, from, with, in, real, genuine, animal, aus, echte, "
    "echtes, echtem, de, d, du, en, di"
)
_OR = _any("or, nor, oder, noch, ou, ni, o")
_FREE = "free, frei, freie, freier, freies, freien, vrij, less, los, lose, loser, loses"
_ABSENT = _any(
    "フリー, 不使用, なし, 無し, は使用していません, を使用していません, を含まない, ではありません"
)
_OTHER_FREEDOMS = _any(
    "size, shipping, delivery, returns, postage, gift, standing, style, range, run, people, サイズ"
)
_FAUX = (
    "faux, fausse, fake, imitation, imitation of, mock, simulated, vegan, veganes, veganem, "
    "synthetic, artificial, pu, kunst, simili, simil, effet, aspect, facon, efecto, imitacion, "
    "effetto, finto, finta, フェイク, 合成, 人工, 人造, 仿"
)
_LOOK = (
    "look, effect, imitation, alternative, substitute, ette, optik, imitat, effekt, ersatz, "
    "synthetique, vegan, sintetico, sintetica, 風, 調"
)
_FINISH = (
    "like, style, feel, touch, tone, toned, color, colored, finish, plated, print, farben, "
    "farbene, farbener, farbig, メッキ, 色"
)

_NEGATED = re.compile(rf"(?:^| ){_NO}(?: {_FILLER})*(?:(?: \w+ ,)* \w+(?: ,)? {_OR})?$")
_NEGATED_IN_LIST = (
    re.compile(rf"(?:^| ){_NO}(?: \w+ ,)+$"),
    re.compile(rf"(?:, \w+ )*(?:, )?{_OR} "),
)
_FREE_OF_IT = re.compile(
    rf"(?:{_any(_FREE)}|{_ABSENT}|: (?:no|nein|non|none))(?! {_OTHER_FREEDOMS}\b)(?: |$)"
)
_FREE_OF_A_LIST = re.compile(rf"(?:, \w+ )*(?:and|und|/) \w+ ?{_any(_FREE)}(?: |$)")
_IMITATION_BEFORE = re.compile(rf"(?:^| ){_any(_FAUX)}$")
_IMITATION_AFTER = re.compile(rf"{_any(_LOOK)}(?: |$)")
_FINISH_AFTER = re.compile(rf"{_any(_FINISH)}(?: |$)")

_OTHER_PRODUCTS = (
    "pair with, pair it, pair them, pair this, pair these, pairs, paired with, team with, team it, "
    "team them, team this, wear with, wear it with, wear them with, style with, style it, "
    "style them, combine with, combine it, goes with, goes well, go well, go with, great with, "
    "perfect with, match with, match it, matches, matching, complete the look, also available, "
    "also comes, also in, available in, also like, also love, also bought, see our, see also, "
    "shop our, try our, browse our, check out, discover our, explore our, visit our, we also, "
    "compatible with, model wears, model is wearing, shown with, passt, passend, passende, "
    "passenden, kombinieren, kombiniere, auch in, auch als, auch aus, entdecken, porter avec, "
    "portez, associer, associez, assorti, assortie, existe aussi, existe en, disponible en, "
    "egalement, decouvrez, combina con, tambien en, abbina, anche in, ook in, 搭配, 另有"
)
_TERMS = (
    "shipping, shipped, ships, delivery, delivered, returns, packaging, packaged, packed, wrapped, "
    "gift box, gift wrap, gift bag, sold separately, not included, versand, lieferung, verpackt, "
    "verpackung, livraison, emballage, emballe, envio, spedizione, verzending, 送料, 配送, 発送, "
    "梱包, 包装, 別売, もあります, もございます, と合わせ, に合わせ, にも合"
)
# For each first word, the phrases that start with it and how far back they reach.
_ASIDES: dict[str, list[tuple[list[str], int]]] = {}
for _listed, _back in ((_OTHER_PRODUCTS, 0), (_TERMS, _ASIDE_BEFORE)):
    for _words in map(str.split, _phrases(_listed)):
        _reach = _back if _words[0].isascii() else 4 * _back
        _ASIDES.setdefault(_words[0], []).append((_words, _reach))

AFFIXES = _keys(
    f"{_FREE}, {_FAUX}, {_LOOK}, {_FINISH}, non, dark, light, dunkel, hell, donker, licht, echt, "
    "bio, massiv, mix, blend"
)
"""Parts of compounds, beside the values themselves: `Kunstleder`, `nickelfrei`, `dunkelblau`."""

IDIOMS = _keys(
    "black friday, blue tooth, blue ray, cotton candy, ブルーベリー, "
    "ブルートゥース, ブルーレイ, 蓝牙"
)

_MATERIALS = _keys(
    "cotton, polyester, wool, silk, linen, nylon, viscose, rayon, acrylic, cashmere, leather, "
    "suede, jute, microfiber, rubber, silicone, plastic, pvc, wood, bamboo, ceramic, porcelain, "
    "paper, glass, marble, steel, brass, copper, aluminum, baumwolle, wolle, seide, leinen, "
    "leder, holz, keramik, kunststoff, edelstahl, coton, laine, soie, cuir, bois, verre, "
    "acier, plastique, algodon, cuero, madera, cotone, pelle, legno, "
    "コットン, ポリエステル, ウール, シルク, ナイロン, レザー"
)
_COLOURS = _keys(
    "black, white, grey, red, blue, green, yellow, orange, pink, purple, brown, beige, schwarz, "
    "weiss, grau, rot, blau, grun, gelb, braun, noir, blanc, gris, rouge, bleu, vert, jaune"
)
_COLOUR_FACETS = _keys("color, colors, farbe, couleur, colore, kleur, 色, カラー, 颜色")
_MATERIAL_FACETS = _keys(
    "material, materials, fabric, stoff, matiere, materiau, materiale, materiaal, 素材, 材質, 材质"
)
BRAND_FACETS = _keys("brand, vendor, manufacturer, marke, marque, marca, merk, ブランド, 品牌")
# A gold-tone watch is gold in colour, and faux plants are in the category of plants.
_APPEARANCE_FACETS = _COLOUR_FACETS | _keys(
    f"pattern, muster, motif, style, stil, look, finish, usage, occasion, type, {CATEGORY}"
)


def usual_values(facet: str) -> frozenset[str]:
    """They speak against a facet's other values even where the catalog has no tag for them."""
    return (
        _MATERIALS
        if facet in _MATERIAL_FACETS
        else _COLOURS
        if facet in _COLOUR_FACETS
        else frozenset()
    )


def names_of(facet: str) -> frozenset[str]:
    """What a list of specifications may call the facet."""
    kinds = (names for names in (_MATERIAL_FACETS, _COLOUR_FACETS) if facet in names)
    return next(kinds, frozenset({facet} - {""}))


def verdict(words: Sequence[str], start: int, end: int, facet: str) -> Verdict:
    """What the tokens around `words[start:end]` make of that value of the (joined) facet."""
    before = " ".join(words[max(0, start - _WINDOW) : start])
    after = " ".join(words[end : end + _WINDOW])
    listed = _NEGATED_IN_LIST[0].search(before) and _NEGATED_IN_LIST[1].match(after)
    if listed or _NEGATED.search(before) or _FREE_OF_IT.match(after):
        return "denied"
    if facet in _APPEARANCE_FACETS or facet.endswith("color"):
        return "stated"
    if _IMITATION_BEFORE.search(before) or _IMITATION_AFTER.match(after):
        return "denied"
    if _FREE_OF_A_LIST.match(after):
        return "denied" if facet in _MATERIAL_FACETS else "hinted"
    # In a run-on list of specifications, `Material Cotton Color Blue`, no finish is meant.
    if _FINISH_AFTER.match(after) and not before.removesuffix(" :").endswith(facet or STOP * 2):
        return "denied" if facet in _MATERIAL_FACETS else "hinted"
    return "stated"


def asides(words: Sequence[str]) -> Iterator[range]:
    """The stretches of a description that are about other products, or about shipping."""
    for at, word in enumerate(words):
        for phrase, back in _ASIDES.get(word, ()):
            if words[at : at + len(phrase)] == phrase:
                start = at - _unbroken(reversed(words[max(0, at - back) : at]))
                yield range(start, at + _unbroken(words[at : at + _ASIDE_AFTER]))


def _unbroken(words: Iterable[str]) -> int:
    return [*words, STOP].index(STOP)
