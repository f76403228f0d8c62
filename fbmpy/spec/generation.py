"""How net-gen makes networks: [MAX-INDEX] [fix [VALUE [OUT-VALUE]]] [SOURCE [OUT-SOURCE]]."""

from collections.abc import Sequence
from dataclasses import dataclass

from fbmpy.errors import UserError, suggestion
from fbmpy.spec.numbers import is_real, parse_whole, real_word
from fbmpy.spec.prior import parse_scale

WEIGHT_SOURCES = ("zero", "rand", "-")


@dataclass(frozen=True)
class GenerationSpec:
    last_iteration: int = 0
    fixed: tuple[float, ...] | None = None  # the values after `fix`; None draws the sigmas
    source: str = "rand"
    output_source: str = "rand"  # of the weights and biases into the outputs

    @classmethod
    def parse(cls, words: Sequence[str]) -> "GenerationSpec":
        rest = list(words)
        last = parse_whole(rest.pop(0), "the last index") if rest and is_real(rest[0]) else 0
        fixed: tuple[float, ...] | None = None
        if rest[:1] == ["fix"]:
            fixed, rest = (), rest[1:]
            while rest and is_real(rest[0]) and len(fixed) < 2:
                fixed += (parse_scale(rest.pop(0), "a value after 'fix'"),)
        for place, word in enumerate(rest):
            if word not in WEIGHT_SOURCES or place >= 2:
                known = {"fix", *WEIGHT_SOURCES} - {word}
                raise UserError(f"unexpected '{word}'{suggestion(word, known)}")
        sources = rest or ["rand" if fixed is None else "zero"]
        return cls(last, fixed, sources[0], sources[-1])

    def words(self) -> list[str]:
        fix = [] if self.fixed is None else ["fix", *map(real_word, self.fixed)]
        return [str(self.last_iteration), *fix, self.source, self.output_source]
