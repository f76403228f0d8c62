"""Softmax and normalize: activations whose value at a unit depends on a whole set of units.

In the arrays here a set's units lie along axis -2, and the cases along the last. Both Jacobians are
symmetric, so one product carries tangents forward and slopes back.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fbmpy.arrays import AnyArray, Floats, Integers
from fbmpy.net.activations import Bounds
from fbmpy.net.shifts import safe_shift

FLOOR = 0.01  # added to a set's mean square, so that zeros can be normalised


class Normaliser(ABC):
    """Its derivatives at the summed inputs u, where its values are v."""

    def __init__(self, summed: Floats) -> None:
        self.summed, self.values = summed, self.value(summed, np)

    @staticmethod
    @abstractmethod
    def value(summed: AnyArray, xp: Any) -> AnyArray:
        """Over an array namespace `xp`."""

    @staticmethod
    @abstractmethod
    def bounds(size: int) -> Bounds:
        """For sets of this size."""

    @abstractmethod
    def carry(self, vector: Floats) -> Floats:
        """The Jacobian dv/du times a vector."""

    @abstractmethod
    def bend(self, slopes: Floats, tangent: Floats) -> Floats:
        """How `carry(slopes)` changes as u moves along a tangent."""


class Softmax(Normaliser):
    """v = exp(u) / Σ exp(u), whose Jacobian is diag(v) - v vᵀ."""

    @staticmethod
    def value(summed: AnyArray, xp: Any) -> AnyArray:
        powers = xp.exp(summed - safe_shift(summed, -2, xp))
        return powers / _total(powers)

    @staticmethod
    def bounds(size: int) -> Bounds:
        return Bounds(squared_slope=1 / 16, floor=1, ceiling=1)

    def carry(self, vector: Floats) -> Floats:
        return self.values * (vector - _total(vector * self.values))

    def bend(self, slopes: Floats, tangent: Floats) -> Floats:
        moved = self.carry(tangent)
        centred = slopes - _total(slopes * self.values)
        return moved * centred - self.values * _total(slopes * moved)


class Normalize(Normaliser):
    """v = u / s with s² = FLOOR + Σ u² / n, whose Jacobian is (I - v vᵀ / n) / s."""

    def __init__(self, summed: Floats) -> None:
        super().__init__(summed)
        self.size, self.scale = summed.shape[-2], _scale(summed, np)

    @staticmethod
    def value(summed: AnyArray, xp: Any) -> AnyArray:
        return summed / _scale(summed, xp)

    @staticmethod
    def bounds(size: int) -> Bounds:
        # The slope depends on the sigmas, so the kernel finds it.
        return Bounds(floor=size, ceiling=size)

    def carry(self, vector: Floats) -> Floats:
        return (vector - self.values * _total(vector * self.values) / self.size) / self.scale

    def bend(self, slopes: Floats, tangent: Floats) -> Floats:
        moved, values = self.carry(tangent), self.values
        through_scale = self.carry(slopes) * _total(values * tangent)
        through_values = moved * _total(slopes * values) + values * _total(slopes * moved)
        return -(through_scale + through_values) / (self.size * self.scale)


NORMALISERS: dict[str, type[Normaliser]] = {"softmax": Softmax, "normalize": Normalize}


def in_sets(values: AnyArray, sets: Integers) -> AnyArray:
    """Units by cases as sets by members by cases, given `NetSpec.unit_sets`. Other axes lead."""
    leading, cases = values.shape[:-2], values.shape[-1]
    if _are_consecutive(sets):
        return values.reshape(*leading, *sets.shape, cases)
    return values.reshape(*leading, *sets.T.shape, cases).swapaxes(-2, -3)


def in_units(values: AnyArray, sets: Integers) -> AnyArray:
    """The inverse of `in_sets`."""
    ordered = values if _are_consecutive(sets) else values.swapaxes(-2, -3)
    return ordered.reshape(*values.shape[:-3], sets.size, values.shape[-1])


def _are_consecutive(sets: Integers) -> bool:
    return bool(sets[0, -1] == sets.shape[1] - 1)


def _total(values: AnyArray) -> AnyArray:
    return values.sum(axis=-2, keepdims=True)


def _scale(summed: AnyArray, xp: Any) -> AnyArray:
    return xp.sqrt(FLOOR + _total(summed**2) / summed.shape[-2])
