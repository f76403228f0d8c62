"""Draws as netCDF in the groups that ArviZ reads, written a block at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fbmpy import __version__
from fbmpy.errors import UserError, extra_advice, note
from fbmpy.log import Log, disk
from fbmpy.report.output_file import replacing
from fbmpy.run.inspection.export import Export, plan_export, sample_statistics
from fbmpy.run.inspection.variables import Coordinates
from fbmpy.run.stored.selection import Selection
from fbmpy.spec.ranges import IterationRange

SUFFIXES = (".nc", ".nc4", ".netcdf")


def write_netcdf(
    log: Log,
    path: str,
    span: IterationRange | None = None,
    chain: int | None = None,
    likelihood: bool = True,
    precision: str | None = None,
) -> None:
    try:
        import h5netcdf
    except ImportError:
        advice = extra_advice("arviz", "arviz h5netcdf")
        advice += "; or give --model, for a model that net-apply can use"
        raise UserError(f"netCDF needs h5netcdf: {advice}") from None

    with replacing(path, SUFFIXES, log.path) as scratch:
        export = plan_export(log, span, chain, likelihood, precision)
        disk.check_space(path, export.nbytes)
        # Nobody else knows the name, and HDF5 would stop on a file system without locks.
        with h5netcdf.File(scratch, "w", locking=False) as file:
            for prefix, chains in {"": export.draws, "warmup_": export.warmup}.items():
                if chains:
                    _write_draws(_sampled_group(file, f"{prefix}posterior", chains), export, chains)
                    _write_statistics(_sampled_group(file, f"{prefix}sample_stats", chains), chains)
            if export.cases is not None:
                _write_cases(file, export)
            if export.predictor is not None:
                _write_likelihood(_sampled_group(file, "log_likelihood", export.draws), export)
    for message in export.notes:
        note(message)


def _group(file: Any, name: str, dimensions: Mapping[str, Coordinates]) -> Any:
    group = file.create_group(name)
    group.attrs["inference_library"] = "fbmpy"
    group.attrs["inference_library_version"] = __version__
    _add_dimensions(group, dimensions)
    return group


def _sampled_group(file: Any, name: str, chains: Sequence[Selection]) -> Any:
    numbers = np.array([rows.chain_number for rows in chains])
    return _group(file, name, {"chain": numbers, "draw": np.arange(len(chains[0]))})


def _add_dimensions(group: Any, dimensions: Mapping[str, Coordinates]) -> None:
    for name, values in dimensions.items():
        if name not in group.dimensions:
            group.dimensions[name] = len(values)
            if isinstance(values, np.ndarray):
                group.create_variable(name, (name,), data=values)
            else:
                texts = np.array([text.replace("\0", " ") for text in values], object)
                group.create_variable(
                    name, (name,), np.dtype(object, metadata={"vlen": str}), texts
                )


def _write_draws(group: Any, export: Export, chains: Sequence[Selection]) -> None:
    stored = []
    for variable in export.variables:
        _add_dimensions(group, variable.dimensions)
        dimensions = "chain", "draw", *variable.dimensions
        stored.append(group.create_variable(variable.name, dimensions, float))
    for place, rows in enumerate(chains):
        start = 0
        for block in rows.blocks(export.layout.weight_count + export.layout.sigma_count):
            columns = {name: block.read(name) for name in ("weights", "sigmas")}
            for variable, array in zip(export.variables, stored, strict=True):
                array[place, start : start + len(block)] = variable.take(columns[variable.column])
            start += len(block)


def _write_statistics(group: Any, chains: Sequence[Selection]) -> None:
    for name, values in sample_statistics(chains).items():
        is_flag = values.dtype == bool  # netCDF has no such type, and xarray writes it like this
        stored = values.astype(np.int8) if is_flag else values
        array = group.create_variable(name, ("chain", "draw"), data=stored)
        if is_flag:
            array.attrs["dtype"] = "bool"


def _write_cases(file: Any, export: Export) -> None:
    assert export.cases is not None and export.cases.targets is not None
    case, names = {"case": export.case_numbers}, export.names
    observed = _group(file, "observed_data", case)
    if len(names.targets) == 1:  # with the log likelihood's dimensions, as ArviZ's plots expect
        observed.create_variable("y", ("case",), data=export.cases.targets[:, 0])
    else:
        _add_dimensions(observed, {"output": names.targets})
        observed.create_variable("y", ("case", "output"), data=export.cases.targets)
    if names.inputs:
        constant = _group(file, "constant_data", case | {"input": names.inputs})
        constant.create_variable("x", ("case", "input"), data=export.cases.inputs)
        for name, values in (
            ("weight", export.cases.case_weights),
            ("exposure", export.cases.exposures),
        ):
            if values is not None:
                constant.create_variable(name, ("case",), data=values)


def _write_likelihood(group: Any, export: Export) -> None:
    assert export.predictor is not None
    _add_dimensions(group, {"case": export.case_numbers})
    array = group.create_variable("y", ("chain", "draw", "case"), float)
    for place, rows in enumerate(export.draws):
        start = 0
        for values in export.log_likelihoods(rows):
            array[place, start : start + len(values)] = values
            start += len(values)
