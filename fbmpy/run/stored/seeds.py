"""Random numbers: an iteration's draws depend only on the seed, the chain and the iteration."""

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from fbmpy.log import Log

DEFAULT_SEED = 1

_WORD = 2**64 - 1
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15


def load_seed(log: Log) -> int:
    spec = log.spec("seed")
    return DEFAULT_SEED if spec is None else int(spec["seed"])


def iteration_generator(seed: int, chain: int, iteration: int) -> np.random.Generator:
    """A generator of its own for each triple. Negative iterations name streams for other uses."""
    words = _TripleSeed(int(seed), int(chain), int(iteration))
    return np.random.Generator(np.random.PCG64(words))  # type: ignore[arg-type]


class _TripleSeed(ISeedSequence):
    """Seeds PCG64 in a third of the time of SeedSequence, differently for each triple."""

    def __init__(self, seed: int, chain: int, iteration: int) -> None:
        first = _mix(seed)
        second = _mix(first ^ chain)
        third = _mix(second ^ iteration)
        self._words = (third, _mix(third ^ first), _mix(third + second), _mix(third))

    def generate_state(self, n_words: int, dtype: object = np.uint64) -> np.ndarray:
        return np.array(self._words, np.uint64)


def _mix(word: int) -> int:
    """SplitMix64's one-to-one scrambling of 64 bits (Steele, Lea and Flood, 2014)."""
    word = (word + _GOLDEN_GAMMA) & _WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 & _WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB & _WORD
    return word ^ word >> 31
