"""Lifetimes under a piecewise constant hazard; a constant hazard has one piece.

Log hazards are [networks by] pieces by cases, and results have one row in place of the pieces.
"""

import numpy as np

from fbmpy.arrays import Floats
from fbmpy.net.losses import hazard_pieces
from fbmpy.spec.model import ModelSpec

LOG_HAZARD_LIMIT = 300  # keeps hazards, their reciprocals and their squares finite


def _pieces(model: ModelSpec, log_hazards: Floats) -> tuple[Floats, Floats, Floats]:
    """Each piece's start, length and hazard."""
    bounds = hazard_pieces(model)[0] if model.time_points else np.array([0, np.inf])
    hazards = np.exp(np.clip(log_hazards, -LOG_HAZARD_LIMIT, LOG_HAZARD_LIMIT), dtype=float)
    return bounds[:-1, None], np.diff(bounds)[:, None], hazards


def _hazard_before(lengths: Floats, hazards: Floats) -> Floats:
    """The cumulative hazard at the start of each piece."""
    before = np.zeros_like(hazards)
    np.cumsum(lengths[:-1] * hazards[..., :-1, :], axis=-2, out=before[..., 1:, :])
    return before


def mean_lifetimes(model: ModelSpec, log_hazards: Floats) -> Floats:
    _, lengths, hazards = _pieces(model, log_hazards)
    lived = np.exp(-_hazard_before(lengths, hazards)) * -np.expm1(-lengths * hazards) / hazards
    return lived.sum(axis=-2, keepdims=True)


def lifetime_variances(model: ModelSpec, log_hazards: Floats) -> Floats:
    starts, lengths, hazards = _pieces(model, log_hazards)
    ends = starts + np.where(np.isfinite(lengths), lengths, 0)  # nobody outlives the last piece
    # The mean square is the integral of twice the time times the survival function.
    outliving = np.exp(-lengths * hazards)
    within = starts - ends * outliving - np.expm1(-lengths * hazards) / hazards
    squares = 2 * np.exp(-_hazard_before(lengths, hazards)) * within / hazards
    return squares.sum(axis=-2, keepdims=True) - mean_lifetimes(model, log_hazards) ** 2


def lifetimes_at(model: ModelSpec, log_hazards: Floats, cumulative: Floats | float) -> Floats:
    """When the cumulative hazard reaches a value: log 2 gives the median."""
    _, lengths, hazards = _pieces(model, log_hazards)
    lived = np.clip((cumulative - _hazard_before(lengths, hazards)) / hazards, 0, lengths)
    return lived.sum(axis=-2, keepdims=True)


def hazards_at(model: ModelSpec, log_hazards: Floats, times: Floats) -> tuple[Floats, Floats]:
    """The cumulative hazard and the hazard at each case's time."""
    starts, lengths, hazards = _pieces(model, log_hazards)
    into = times - starts
    cumulative = (np.clip(into, 0, lengths) * hazards).sum(axis=-2, keepdims=True)
    current = (into >= 0) & (into < lengths)
    return cumulative, (current * hazards).sum(axis=-2, keepdims=True)
