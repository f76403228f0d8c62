"""How targets depend on a network's outputs: a file for each likelihood, and their registry."""

from collections.abc import Sequence

from fbmpy.errors import UserError, suggestion
from fbmpy.net.likelihoods import (
    binary,
    classes,
    count,
    mixture,
    negative_binomial,
    ordered,
    positive,
    real,
    several,
    survival,
    varying,
)
from fbmpy.net.likelihoods.base import Given, Likelihood

__all__ = ["REGISTRY", "Given", "Likelihood", "parse_model"]

REGISTRY: tuple[type[Likelihood], ...] = (
    real.Real,
    binary.Binary,
    classes.Classes,
    count.Count,
    survival.Survival,
    varying.Varying,
    positive.Positive,
    negative_binomial.NegativeBinomial,
    mixture.Mixture,
    ordered.Ordered,
    several.Several,
)


def parse_model(words: Sequence[str]) -> Likelihood:
    """The likelihood that these words of `model-spec` name."""
    word, *rest = words or [""]
    by_word = {each.word: each for each in REGISTRY}
    if word not in by_word:
        hint = suggestion(word, list(by_word)) or f"; the models are {', '.join(by_word)}"
        raise UserError(f"unknown model '{word}'{hint}")
    return by_word[word](rest)
