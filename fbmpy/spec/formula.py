"""FBM's arithmetic formulas, evaluated by recursive descent as they are read."""

import math
import re
from collections.abc import Mapping

from fbmpy.errors import UserError, suggestion
from fbmpy.spec.formula_functions import DENSITIES, UNIVARIATE, divide, log_sum_exp, power

MAX_NESTING = 100

_CLOSING = {"(": ")", "[": "]", "{": "}"}
_NAMES = sorted([*UNIVARIATE, *DENSITIES, "LogSumExp", "Pi"], key=len, reverse=True)
_VARIABLE = re.compile(r"[a-z][0-9]?(?![0-9])")
_NUMBER = re.compile(r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:E[-+]?[0-9]+)?(?![0-9.])")
_TOKEN = re.compile(
    rf"{_NUMBER.pattern}|{_VARIABLE.pattern}|(?:{'|'.join(_NAMES)})(?![a-z])|[A-Za-z0-9.]+|\S"
)


def evaluate(formula: str, variables: Mapping[str, float]) -> float:
    reader = _Reader(formula, variables)
    value = reader.sum()
    if reader.next:
        raise reader.error("an operator")
    return value


def assign(assignment: str, variables: dict[str, float]) -> None:
    """Carry out `variable=formula`."""
    name, equals, formula = assignment.partition("=")
    if not equals or not _VARIABLE.fullmatch(name.strip()):
        raise UserError(
            f"'{assignment}' is not VARIABLE=FORMULA, with a variable named like x or x1"
        )
    variables[name.strip()] = evaluate(formula, variables)


class _Reader:
    def __init__(self, formula: str, variables: Mapping[str, float]) -> None:
        self.formula, self.variables, self.depth = formula, variables, 0
        self.tokens = _TOKEN.finditer(formula)
        self.next = ""  # the token in hand; empty at the end
        self.take()

    def take(self) -> str:
        taken, match = self.next, next(self.tokens, None)
        self.next, self.start = (match[0], match.start()) if match else ("", len(self.formula))
        return taken

    def error(self, expected: str) -> UserError:
        found = f"'{self.next}' at character {self.start + 1}" if self.next else "the end"
        return UserError(f"expected {expected} but found {found} of '{self.formula}'")

    def sum(self) -> float:
        value = 0.0 if self.next in ("+", "-") else self.product()
        while self.next in ("+", "-"):
            value = value + self.product() if self.take() == "+" else value - self.product()
        return value

    def product(self) -> float:
        value = self.factor()
        while self.next in ("*", "/", *_CLOSING) or self.next[:1].isalnum() or "." in self.next:
            operator = self.take() if self.next in ("*", "/") else "*"
            operand = self.factor()
            if value != 0:  # so that 0*Log(0) is 0
                value = value * operand if operator == "*" else divide(value, operand)
        return value

    def factor(self) -> float:
        value = self.operand()
        if self.next != "^":
            return value
        self.take()
        if not re.fullmatch(r"0*[1-9][0-9]{0,8}", self.next):
            raise self.error("a positive whole exponent")
        return power(value, int(self.take().lstrip("0")))

    def operand(self) -> float:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise UserError(f"a formula may nest at most {MAX_NESTING} deep")
        value = self._operand()
        self.depth -= 1
        return value

    def _operand(self) -> float:
        token = self.next
        if token in _CLOSING:
            return self.arguments(1)[0]
        if token in DENSITIES:
            return self.density()
        if _VARIABLE.fullmatch(token):
            return self.variable()
        if _NUMBER.fullmatch(token):
            return float(self.take())
        if token not in _NAMES:
            if token[:1].isupper():
                hint = suggestion(token, _NAMES) or " (external functions are not supported)"
                raise UserError(f"unknown function '{token}'{hint}")
            raise self.error("a number, variable, function or bracket")
        self.take()
        if token == "LogSumExp":
            return log_sum_exp(*self.arguments(None))
        return math.pi if token == "Pi" else UNIVARIATE[token](self.operand())

    def variable(self) -> float:
        """A variable's value or, before `~`, its term under the density that follows."""
        name = self.take()
        if name not in self.variables:
            hint = "exponents are written 1E4" if name[0] == "e" else "functions have a capital"
            raise UserError(f"variable '{name}' has no value ({hint})")
        if self.next != "~":
            return self.variables[name]
        self.take()
        return self.density(self.variables[name])

    def density(self, *given: float) -> float:
        if self.next not in DENSITIES:
            raise self.error("a distribution")
        function, count = DENSITIES[self.take()]
        return function(*given, *self.arguments(count - len(given)))

    def arguments(self, count: int | None) -> list[float]:
        """Formulas in brackets: `count` of them, or any number."""
        if self.next not in _CLOSING:
            raise self.error("a bracket")
        closing, values = _CLOSING[self.take()], [self.sum()]
        while len(values) < count if count else self.next == ",":
            self.expect(",")
            values.append(self.sum())
        self.expect(closing)
        return values

    def expect(self, token: str) -> None:
        if self.next != token:
            raise self.error(f"'{token}'")
        self.take()
