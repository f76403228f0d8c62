"""Lists of quantities, each LETTER[MODIFIER][@[LOW][:[HIGH]]], or {COLUMN} for a stored column."""

import re
from dataclasses import dataclass

from fbmpy.errors import UserError

_NUMBER = r"[0-9]{1,9}(?![0-9])"
_QUANTITY = re.compile(
    rf"(?:(?P<column>\{{[A-Za-z_][A-Za-z0-9_]*\}})|(?P<letter>[A-Za-z#^])(?P<modifier>{_NUMBER})?)"
    rf"(?P<at>@(?P<low>{_NUMBER})?(?P<colon>:(?P<high>{_NUMBER})?)?)?"
)


@dataclass(frozen=True)
class Quantity:
    symbol: str  # a letter, or a column's name in braces
    modifier: int | None = None
    low: int | None = None  # None for a scalar
    high: int | None = None  # None for the end of the array

    @property
    def is_array(self) -> bool:
        return self.low is not None

    @property
    def name(self) -> str:
        return self.symbol + ("" if self.modifier is None else str(self.modifier))

    def word(self) -> str:
        if self.low is None:
            return self.name
        if self.high is None:
            return f"{self.name}@{self.low}:" if self.low else f"{self.name}@"
        return f"{self.name}@{self.low}" + ("" if self.high == self.low else f":{self.high}")


def parse_quantities(word: str) -> list[Quantity]:
    if not word:
        raise UserError("the list of quantities is empty")
    quantities, place = [], 0
    while place < len(word):
        found = _QUANTITY.match(word, place)
        if not found:
            raise UserError(f"quantities '{word}': cannot read '{word[place:]}'")
        modifier, low, high = (
            None if found[part] is None else int(found[part])
            for part in ("modifier", "low", "high")
        )
        if found["at"]:
            high = high if found["colon"] else low
            low = low or 0
            if high is not None and high < low:
                raise UserError(f"quantity '{found[0]}': its range runs backwards")
        quantities.append(Quantity(found["column"] or found["letter"], modifier, low, high))
        place = found.end()
    return quantities
