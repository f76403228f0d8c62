"""A log's draws as named arrays of chains by draws, for ArviZ and for Python."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fbmpy.arrays import Floats, Integers
from fbmpy.net.layout import Group, Layout
from fbmpy.run.stored.names import Names
from fbmpy.run.stored.selection import Selection

Coordinates = Sequence[str] | Integers


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    column: str  # "weights" or "sigmas"
    places: slice  # in that column
    dimensions: dict[str, Coordinates]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.dimensions.values()))

    def take(self, column: Floats) -> Floats:
        """Its values, from an array whose last axis is the whole column."""
        return column[..., self.places].reshape(*column.shape[:-1], *self.shape)


def named_variables(layout: Layout, names: Names) -> list[Variable]:
    """Each group's parameters, and the sigmas that the priors neither fix nor tie to another."""
    layers: list[dict[str, Coordinates]] = [{"input": names.input_units}]
    for hidden, size in enumerate(layout.net.sizes[1:-1]):
        layers.append({f"hidden{hidden}": np.arange(1, size + 1)})
    layers.append({"output": names.output_units})
    sets = names.input_sets
    variables = [each for group in layout.groups for each in _of_group(layout, group, layers, sets)]
    if layout.has_noise:
        first = layout.noise_sigmas.start
        variables.append(Variable("noise", "sigmas", slice(first, first + 1), {}))
        variables.append(Variable("noise_by_output", "sigmas", layout.output_noise, layers[-1]))
    return [variable for variable in variables if _varies(layout, variable)]


def _of_group(
    layout: Layout, group: Group, layers: list[dict[str, Coordinates]], sets: list[str]
) -> Iterator[Variable]:
    """A group's common sigma, the sigmas of its sources, and its weights."""
    spec, name, first = group.spec, layout.net.group_name(group.spec), group.sigmas.start
    units = layers[spec.layer]
    if spec.kind == "adjustments":
        if spec.layer == 0:
            units = {"ai_column": [sets[number] for number in layout.net.detailed_sets]}
        yield Variable(f"sigma_{name}", "sigmas", group.sigmas, units)
        return
    yield Variable(f"sigma_{name}", "sigmas", slice(first, first + 1), {})
    if group.configured is not None or spec.tables:
        units = {f"{name}_parameter": np.arange(1, group.size + 1)}
    elif spec.source is not None:
        sources = layers[spec.source]
        if spec.omitted:
            sources = {f"{name}_input": [sources["input"][source] for source in group.sources]}
        by = "unit" if spec.source else "input"
        owners = sources
        if spec.source == 0 and layout.net.input_sets:
            owners = {f"{name}_column": [sets[number] for number in group.sets]}
        yield Variable(
            f"sigma_{name}_by_{by}", "sigmas", slice(first + 1, group.sigmas.stop), owners
        )
        units = sources | units
    yield Variable(name, "weights", group.weights, units)


def _varies(layout: Layout, variable: Variable) -> bool:
    if variable.column == "weights":
        return all(variable.shape)
    return bool(np.isfinite(layout.sigma_alpha[variable.places]).any())


def equal_ends(chains: Sequence[Selection]) -> list[Selection]:
    """The same number of rows from the end of each chain, so that they fill one array."""
    length = min(map(len, chains))
    return [rows[len(rows) - length :] for rows in chains]
