"""Prices and other numbers as shops write them: `1.299,00 €`, `15.00 USD`, `Rs. 1,23,456/-`."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

DECIMAL_MARKS = {"point": ".", "comma": ","}
PLAIN = re.compile(r"[0-9]{1,15}(\.[0-9]{1,2})?")
"""The commonest form, for which `float` is right."""

_LONGEST = 64
_CURRENCY = (
    r"(?:[A-Z]{0,3}[$¢£¤¥֏؋৳฿\u20a0-\u20c0]|[A-Z]{3}"
    r"|(?i:usd|eur|gbp|chf|euros?|dollars?|yen|rs|rp|rm|s?fr|d?kr|tl|zł|kč|ft|lei|руб|грн|лв|р)\.?"  # noqa: RUF001
    r"|[R円元원]|S/\.?)"
)
_AMOUNT = re.compile(
    r"(?:(?i:from|ab|dès|à partir de|desde|vanaf) )?(?P<sign>[-+]?)"
    rf"(?P<before>{_CURRENCY})? ?(?P<inner_sign>-?)(?P<digits>[.,]?[0-9](?:[0-9., ']*[0-9])?)"
    r"(?:(?P<exponent>[eE][-+]?[0-9]{1,2})|[.,:/]--?|€(?P<cents>[0-9]{2}))?"
    rf" ?(?P<after>{_CURRENCY})? ?(?:\*|\([^0-9()]*\))?"
)
_PUNCTUATION = str.maketrans("\u2019\u2013\u2014\u2212", "'---")
_FORMS = {
    # Thousands come in threes, or in India in twos and a last three.
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other} '])(?:(?:[0-9]{{3}}\1)*|(?:[0-9]{{2}}\1)+)"
        rf"[0-9]{{3}})(?:[{mark}][0-9]+)?"
    )
    for mark, other in (".,", ",.")
}
# Where these are paid, nobody writes a decimal comma.
_COMMA_FOR_THOUSANDS = {"$", "US$", "USD", "£", "GBP", "₹", "INR", "RS", "RS."}
_WITHOUT_DECIMALS = {"¥", "円", "JPY", "₩", "원", "KRW"}


class Amount(NamedTuple):
    by_mark: dict[str, float]
    """Its value under each decimal mark with which it can be read."""
    currency: str

    @property
    def mark(self) -> str:
        """The decimal mark that it proves, if it proves one."""
        return next(iter(self.by_mark)) if len(self.by_mark) == 1 else ""

    def value(self, mark: str) -> float | None:
        """None for `1,299` or `1.299`, unless `mark` settles it."""
        values = set(self.by_mark.values())
        return values.pop() if len(values) == 1 else self.by_mark.get(mark)


@lru_cache(maxsize=1 << 14)
def read_amount(cell: str) -> Amount | None:
    """None if the cell is not one number, with or without a currency."""
    if len(cell) > _LONGEST:
        return None
    text = " ".join(unicodedata.normalize("NFKC", cell).translate(_PUNCTUATION).split())
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    digits, currency = found["digits"], found["after"] or found["before"] or ""
    if found["cents"]:
        digits, currency = f"{digits},{found['cents']}", "€"
    sign = "-" if "-" in (found["sign"], found["inner_sign"]) else ""
    by_mark = {
        mark: float(
            sign + re.sub(f"[^0-9{mark}]", "", digits).replace(",", ".") + (found["exponent"] or "")
        )
        for mark, form in _FORMS.items()
        if form.fullmatch(digits)
    }
    if len(set(by_mark.values())) > 1:
        whole, decimal = (".", ",") if "," in digits else (",", ".")
        if found["exponent"]:
            del by_mark[whole]
        elif currency in _WITHOUT_DECIMALS or (
            whole == "." and currency.upper() in _COMMA_FOR_THOUSANDS
        ):
            del by_mark[decimal]
    return Amount(by_mark, currency) if by_mark else None
