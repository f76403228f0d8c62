"""The option letters of `net-pred`."""

from dataclasses import dataclass

from fbmpy.errors import UserError

LETTERS = "itrpmndDqQbBaE"
NEED_NETWORKS = "pmndDqQ"


@dataclass(frozen=True)
class PredictionOptions:
    letters: frozenset[str]
    components: tuple[int, ...] = ()  # the hidden layers that reach the outputs, if not all

    @classmethod
    def parse(cls, word: str) -> "PredictionOptions":
        for letter in word or " ":
            if letter not in LETTERS + "0123456789":
                raise UserError(f"options '{word}': '{letter}' is not a digit or one of {LETTERS}")
            if word.count(letter) > 1:
                raise UserError(f"options '{word}': '{letter}' is repeated")
            if "a" in word and letter in "bBitqQ":
                raise UserError(f"option 'a' prints only averages, so it cannot go with '{letter}'")
        digits = sorted(int(letter) for letter in word if letter.isdigit())
        return cls(frozenset(word) & frozenset(LETTERS), tuple(digits))

    def word(self) -> str:
        return "".join([*filter(self.has, LETTERS), *map(str, self.components)])

    def has(self, letters: str) -> bool:
        """Whether any of these letters was given."""
        return not self.letters.isdisjoint(letters)

    def check(self, model_word: str, unsuitable: str, targets_known: bool) -> None:
        for letter in filter(self.has, unsuitable):
            model = f"a {model_word} model" if model_word else "a log without a model"
            raise UserError(f"option '{letter}' does not apply to {model}")
        for letter in filter(self.has, "tp" if self.has("E") else "tpa"):
            if not targets_known:
                raise UserError(f"option '{letter}' needs the test cases' targets")
