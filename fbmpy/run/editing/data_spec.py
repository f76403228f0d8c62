"""data-spec's job: read and check the cases that a specification names, and store a copy."""

import os
from dataclasses import replace

from fbmpy.cases import Cases
from fbmpy.data.fbm.fingerprint import fingerprint
from fbmpy.errors import UserError
from fbmpy.log import Log, LogWriter
from fbmpy.net import transforms
from fbmpy.net.layout import Layout
from fbmpy.net.likelihoods import parse_model
from fbmpy.run.stored.cases import case_arrays, load_data_spec, log_folder
from fbmpy.run.stored.network import check_data, load_likelihood, load_model, load_net
from fbmpy.spec.data import DataSpec


def specify_data(writer: LogWriter, spec: DataSpec) -> tuple[Cases | None, Cases | None]:
    """Check and store a typed specification, and return its raw training and test cases."""
    log = writer.log
    _check_sizes(log, spec)
    # A command is run now or never.
    spec = replace(spec, copied=spec.copied or any(each.is_command for each in spec.all_sources()))
    spec, train, test = _read_data(log, spec) if spec.copied else (spec, None, None)
    if load_data_spec(log) is None and "sampler" in log.columns:
        raise UserError(
            f"{log.path} was sampled without these data; start a new log with net-spec, "
            "and give data-spec before net-mc"
        )
    if any(log.counts) and not _keeps_training_data(log, spec, train):
        raise UserError(
            f"{log.path} already has iterations, so only its test data can change; "
            "start a new log with net-spec"
        )
    store_data(writer, spec, train, test)
    return train, test


def _check_sizes(log: Log, spec: DataSpec) -> None:
    net, model = load_net(log), load_model(log)
    if model is None and spec.targets == 1:  # model-spec may yet follow
        inputs, outputs = net.sizes[0], net.sizes[-1]
        if spec.int_target == outputs:
            model = parse_model(["class"])
        elif spec.int_target is None and outputs == 1 and inputs == spec.network_inputs + 1:
            return  # for a piecewise hazard, whose first input is time
    check_data(Layout(net, model), spec)


def _keeps_training_data(log: Log, spec: DataSpec, train: Cases | None) -> bool:
    """Whether the log's iterations would still belong to the same posterior."""
    old = load_data_spec(log)
    if old is None:
        return True
    renamed = replace(old, train_words=spec.train_words, test_words=spec.test_words)
    if train is None or renamed != spec:
        return False
    return all(log.holds(name, new) for name, new in case_arrays("train", train).items())


def _read_data(log: Log, spec: DataSpec) -> tuple[DataSpec, Cases, Cases | None]:
    """Read and check the raw cases that a new specification names, and resolve each `@`."""
    from fbmpy.data.fbm.sources import read_specified

    train = read_specified(spec, spec.train_words, training=True)
    assert train.targets is not None
    train.inputs.check_domains(spec.input_transforms)
    train.targets.check_domains(spec.target_transforms)
    spec = replace(
        spec,
        input_transforms=transforms.resolve(spec.input_transforms, train.inputs.raw),
        target_transforms=transforms.resolve(spec.target_transforms, train.targets.raw),
        base_rate=transforms.base_rate(train.raw),
    )
    train.check(spec, load_likelihood(log).faults)
    if not spec.test_words:
        return spec, train.raw, None
    test = read_specified(spec, spec.test_words)
    test.check(spec, load_likelihood(log).faults)
    return spec, train.raw, test.raw


def store_data(writer: LogWriter, spec: DataSpec, train: Cases | None, test: Cases | None) -> None:
    """Store a specification, with each `@` resolved, and the raw cases."""
    arrays = case_arrays("train", train) | case_arrays("test", test)
    folder = log_folder(writer.log)
    files = {
        os.path.relpath(os.path.abspath(source.file), folder): fingerprint(source.file)
        for source in spec.all_sources()
        if spec.copied and not source.is_command and not source.file.startswith("/dev/")
    }
    writer.set_spec("data", {**spec.to_json(), "files": files}, arrays)
