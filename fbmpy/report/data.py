"""Data specifications and cases as text, in FBM's layouts."""

import sys
from collections.abc import Iterator

import numpy as np

from fbmpy.cases import Cases
from fbmpy.report.number_rows import number_rows
from fbmpy.spec.data import DataSpec
from fbmpy.spec.transform import IDENTITY, Transform

MAX_GENERATED_CASES = 10_000_000


def describe_data(spec: DataSpec) -> str:
    paragraphs = [[f"Number of inputs:  {spec.inputs}", f"Number of targets: {spec.targets}"]]
    if spec.int_target is not None:
        kinds = {"+": "non-negative integers", "-": "integers (positive, zero, or negative)"}
        kind = kinds.get(str(spec.int_target), f"integers in the range [0,{spec.int_target})")
        paragraphs.append([f"Targets are {kind}"])
    paragraphs.append(["Training cases have weights"] * spec.weighted)
    paragraphs.append(
        [f"Cases have exposures, at a base rate of {spec.base_rate:g}"] * spec.exposed
    )
    for role, listed in ("input", spec.input_transforms), ("target", spec.target_transforms):
        if set(listed) - {IDENTITY}:
            paragraphs.append([f"Transformations for {role} variables:"])
            paragraphs.append([f"{n:4}: {_shown(each)}" for n, each in enumerate(listed, 1)])
    for part, words in ("Training", spec.train_words), ("Test", spec.test_words):
        labels = ["inputs: ", "targets:"]
        paragraphs.append([f"{part} {a} {b}" for a, b in zip(labels, words, strict=False)])
    body = "".join("".join(f"  {line}\n" for line in lines) + "\n" for lines in paragraphs if lines)
    return f"\nData specifications:\n\n{body}"


def _shown(transform: Transform) -> str:
    if transform.curve or transform.labels or transform.treated:
        return transform.word()
    text = "L" * transform.log
    if transform.shift or transform.centred:
        text += f"{transform.shift:+f}" + "@" * transform.centred
    if transform.scale != 1 or transform.standardised:
        text += f"x{transform.scale:f}" + "@" * transform.standardised
    return text or "I"


def echoed_cases(train: Cases, test: Cases | None) -> Iterator[str]:
    """The lines of `data-spec -e`."""
    tables = {"Training inputs": train.inputs, "Training targets": train.targets}
    if test is not None:
        tables |= {"Test inputs": test.inputs, "Test targets": test.targets}
    for position, (title, values) in enumerate(tables.items()):
        if values is not None:
            yield ("\n\n" if position else "") + f"{title}:\n"
            for number, row in enumerate(values, 1):
                yield f"{number:5}:" + "".join(f" {value:11g}" for value in row)


def print_labelled_cases(cases: Cases) -> None:
    """Print each case's inputs and its class."""
    assert cases.targets is not None
    rows = np.hstack([cases.inputs, cases.targets])
    rows.round(6, out=rows)
    rows += 0.0  # no -0.000000
    sys.stdout.writelines(number_rows("%9.6f " * cases.inputs.shape[1] + "%d", rows))
