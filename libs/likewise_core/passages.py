"""What a product's words say about the product, without what they say about the shop.

A passage depends on its own product alone, so its vector can be kept by its hash. Known talk of
shipping is left out. The rest can do little harm, since a description counts less than a title.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from likewise_core.arrays import Floats

VERSION = 2
"""Part of the settings that stored features record: raise it when passages change."""

# Lengths are in bytes of UTF-8, which follow the number of tokens in any script.
_MOST_TITLE = 200
_MOST_DETAILS = 128
_LEAST_DETAILS = 24
_EVEN_TITLE = 16
"""Details count as much as a title of this length. Beside a longer one they count far less."""
_MOST_DETAILS_WEIGHT = 1.5
_MOST_DESCRIPTION = 5000

_WORDS_OF_SALE = {
    "en": r"ship(s|ping|ped|ment)\b|deliver(y|ies|ed)\b|dispatch|postage|parcel|returns?\b|refund|"
    r"guarantee|warranty|payment|checkout|buy\b|orders\b|(your|to|an) order\b|discount|"
    r"(business|working) days|customer (service|support|care)|contact us|newsletter|thank you|"
    r"genuine products|may (slightly )?(vary|differ)",
    "fr": r"livraison|livrée?s? (sous|en)\b|expédi|frais de port|colis|retours?\b|rembours|"
    r"paiement|garanti|commandes?\b|achetez|jours ouvr|service client|non contractuel",
    "es": r"envíos?\b|entrega|devoluci|reembolso|garantía|pagos?\b|pedidos?\b|días (háb|labor)",
    "it": r"spedizion|consegna|res[oi]\b|rimbors|garanzia|pagament|giorni lavorativi",
    "pt": r"frete|envios?\b|devoluç|dias úteis",
    "nl": r"verzend|levertijd|bezorg|retourne|betal(en|ing)|werkdag",
    "any": r"https?:|www\.|paypal",
}
_PARTS_OF_SALE = {
    "de": r"versand|lieferung|lieferzeit|rückgabe|rücksend|retoure|widerruf|umtausch|zahlung|"
    r"bestell|werktag|mwst|kundenservice|kundendienst|vielen dank|abweichen",
    "ja": r"送料|配送|発送|お届け|返品|返金|支払|注文|営業日|保証|問い?合わ?せ|税込|"
    r"ご了承|場合がござ",
    "zh": r"包邮|运费|发货|快递|退货|退换|退款|付款|保修|客服",
}
"""Found anywhere, in the languages that join words without a space."""
_ABOUT_THE_SHOP = re.compile(
    rf"\b({'|'.join(_WORDS_OF_SALE.values())})|{'|'.join(_PARTS_OF_SALE.values())}"
)
_SENTENCE_END = re.compile(r"(?<=[.!?]) |[\n|•。\N{FULLWIDTH EXCLAMATION MARK}]")
_CODE = re.compile(r"(?<![a-z0-9])(?=[a-z-]{0,20}\d)[a-z0-9]+([-./,][a-z0-9]+)*", re.IGNORECASE)


def passage(title: str, description: str) -> str:
    """What a sentence model reads: a line of title and a line of details, or either alone.

    It is empty only if the product has no words at all.
    """
    head = _start(_without_codes(title), _MOST_TITLE)
    lines = [head]
    # A long title says enough, and each token costs the same.
    if (room := _MOST_DETAILS - 2 * len(head.encode())) >= _LEAST_DETAILS:
        lines.append(_start(_without_codes(details(title, description)), room))
    telling = "\n".join(line for line in lines if any(map(str.isalpha, line)))
    return telling or _start(title.strip() or description, _MOST_DETAILS)


def passage_vectors(passages: Sequence[str], embed: Callable[[list[str]], Floats]) -> Floats:
    """A row of length 1 for each passage. `embed` gives one for each of some lines."""
    parts = [text.partition("\n")[::2] for text in passages]
    lines = list(dict.fromkeys([head for head, _ in parts] + [rest for _, rest in parts if rest]))
    vectors = dict(zip(lines, embed(lines), strict=True))
    rows = np.stack([vectors[head] for head, _ in parts])
    for row, (head, rest) in zip(rows, parts, strict=True):
        if rest:
            row += vectors[rest] * min(
                _MOST_DETAILS_WEIGHT, (_EVEN_TITLE / len(head.encode())) ** 2
            )
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return rows


def details(title: str, description: str) -> str:
    """The description without the title, repeats, and sentences on shipping, returns or payment."""
    text = re.sub(r"[^\S\n]+", " ", description[:_MOST_DESCRIPTION])
    if len(words := title.split()) > 1:
        text = text.replace(" ".join(words), "")
    sentences = dict.fromkeys(sentence.strip() for sentence in _SENTENCE_END.split(text))
    return " ".join(s for s in sentences if s and not _ABOUT_THE_SHOP.search(s.lower()))


def _without_codes(text: str) -> str:
    """Sizes and model numbers cost a model many tokens, and tell it little."""
    return _CODE.sub(" ", text[:_MOST_DESCRIPTION]).replace("_", " ")


def _start(text: str, size: int) -> str:
    return " ".join(text.split()).encode()[:size].decode(errors="ignore").strip()
