"""The specifications in one of FBM's binary logs, in the words of the commands that make them.

The records are C structures. Where their fields lie was found from logs that FBM's programs wrote:
those of the release of 2022-04-21, and of commit dfa68c05.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fbmpy.errors import UserError
from fbmpy.spec.data import DataSpec, IntTarget
from fbmpy.spec.numbers import real_word
from fbmpy.spec.prior import Prior
from fbmpy.spec.schedule import Step
from fbmpy.spec.transform import Transform

MOST_LAYERS, MOST_SKIPS, MOST_OMITTED = 15, 16, 10_000
ACTIVATIONS = {0: "", 1: "identity", 3: "softplus", 4: "softplus0", 5: "normalize", 6: "softmax"}
PINS = {0: "", 1: "!", 2: "!!", 3: "!-"}
MODELS = {b"R": "real", b"B": "binary", b"N": "count", b"C": "class", b"V": "survival"}
INTEGER_TARGETS: dict[int, IntTarget] = {0: None, -1: "+", -2: "-"}


def structure(size: int, **fields: tuple[int, Any]) -> np.dtype:
    """Fields by their places and types; the bytes between them are of no use here."""
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


def _by_group(single: Any, adjustment: Any) -> list[tuple]:
    """The fields of a structure with one for each group: the same order serves twice."""
    layered = [(name, single, MOST_LAYERS) for name in ("ih", "bh", "th", "ho")]
    first = [("ti", single), ("hh", single, MOST_LAYERS - 1), *layered, ("io", single)]
    return [*first, ("bo", single), *adjustment]


PRIOR = np.dtype([("scaled", "<i4"), ("pin", "<i4"), ("width", "<f8"), ("alphas", "<f8", 3)])
PRIORS = np.dtype(
    _by_group(PRIOR, [("skips", PRIOR, MOST_SKIPS), ("ah", "<f8", MOST_LAYERS), ("ao", "<f8")])
)
# Which groups exist. Bit s of skips[h] stands for weights from hidden layer s to layer h > s + 1.
PRESENT = np.dtype(
    _by_group("<i4", [("ah", "<i4", MOST_LAYERS), ("ao", "<i4"), ("skips", "<u2", MOST_LAYERS)])
)
_SIZES = {"inputs": (0, "<i4"), "layers": (4, "<i4"), "hidden": (8, ("<i4", MOST_LAYERS))}
ARCHITECTURES = (
    structure(
        1136,
        **_SIZES,
        activations=(68, ("i1", MOST_LAYERS)),
        outputs=(84, "<i4"),
        present=(104, PRESENT),
    ),
    structure(
        1200,
        **_SIZES,
        outputs=(68, "<i4"),
        activations=(72, ("i1", MOST_LAYERS)),
        channels=(88, ("<i2", MOST_LAYERS)),  # n for %n, and -n for /n
        products=(118, ("i1", MOST_LAYERS)),  # 1 for unit by unit, and -u for the one unit u
        gates=(133, ("i1", MOST_LAYERS)),
        present=(168, PRESENT),
    ),
)
# A configuration is the place in `text` where its words start, or 0 for none. Those of `inputs`
# and `biases` go by layer, with the outputs after the last. Those of `hidden` go by the layer that
# they lead into, and then by the layer that leads to the outputs, the last first.
FLAGS = structure(
    22156,
    omitted=(0, ("<u2", MOST_OMITTED)),  # for each input, bit 0 for io and bit h + 1 for ih#
    inputs=(20000, ("<u2", MOST_LAYERS + 1)),
    biases=(20032, ("<u2", MOST_LAYERS + 1)),
    hidden=(20064, ("<u2", 2 * MOST_LAYERS)),
    skips=(20124, ("<u2", MOST_SKIPS)),
    text=(20156, "V2000"),
)
MODEL = structure(208, letter=(0, "S1"), noise=(8, PRIOR), correlated=(56, "<i4"))
HAZARD = structure(816, letter=(0, "S1"), log=(4, "<i4"), times=(8, ("<f8", 101)))
DATA = tuple(
    structure(size, sizes=(0, ("<i4", 3)), sources=(12, (f"S{length}", 4)))
    for size, length in ((412, 100), (816, 201))
)
TRANSFORM = structure(12, flags=(0, ("i1", 3)), shift=(4, "<f4"), scale=(8, "<f4"))
STEP = np.dtype([("inverse_temperature", "<f4"), ("bias", "<f4")])  # of a schedule


class Group(NamedTuple):
    prior: str
    omitted: tuple[int, ...] = ()  # inputs, counted from 0
    config: str = ""

    def words(self, name: str) -> list[str]:
        omit = "omit:" + ",".join(str(unit + 1) for unit in self.omitted)
        flags = [omit] * bool(self.omitted) + [f"config:{self.config}"] * bool(self.config)
        return [f"{name}={self.prior}", *flags]


@dataclass(frozen=True)
class FbmSpecs:
    layers: list[str]  # net-spec's words before its slash
    groups: dict[str, Group]  # by the names of NetSpec.group_name
    model: list[str]  # model-spec's words, if there is a model
    data: DataSpec | None  # with each `@` resolved
    schedule: list[Step]  # empty if there is none

    def commands(self, log: str) -> list[list[str]]:
        """Those that give a new log these specifications."""
        priors = [word for name, group in self.groups.items() for word in group.words(name)]
        steps = [
            f"{_short(beta)}@{_short(bias)}".removesuffix("@0") for beta, bias in self.schedule
        ]
        given = {
            "net-spec": [*self.layers, "/", *priors],
            "model-spec": self.model,
            "data-spec": self.data.words() if self.data else [],
            "mc-temp-sched": steps[:-1] or ["-"] * len(steps),
        }
        return [[name, log, *words] for name, words in given.items() if words]


def read_specs(path: str, records: dict[str, bytes]) -> FbmSpecs:
    """From the contents of a log's records at index -1."""
    if "A" not in records:
        raise UserError(f"{path} has no network; it may be for another of FBM's models")
    if "Q" in records:
        raise UserError(f"{path} has an approximation from FBM's net-approx, which fbmpy lacks")
    try:
        architecture = _read(records, "A", *ARCHITECTURES)
        flags = _read(records, "F", FLAGS) if "F" in records else np.zeros((), FLAGS)[()]
        return FbmSpecs(
            _layers(architecture),
            _groups(architecture, _read(records, "P", PRIORS), flags),
            _model(records) if "M" in records else [],
            _data(records["D"]) if "D" in records else None,
            _schedule(records["m"]) if "m" in records else [],
        )
    except (LookupError, ValueError):
        raise UserError(
            f"the specifications in {path} are damaged, or laid out by a version of FBM that fbmpy "
            "does not know; see 'Coming from FBM' in the manual"
        ) from None


def _read(records: dict[str, bytes], kind: str, *layouts: np.dtype) -> Any:
    """A record's fields, by the layout that has its size."""
    by_size = {layout.itemsize: layout for layout in layouts}
    return np.frombuffer(records[kind], by_size[len(records[kind])])[0]


def _short(value: float) -> str:
    """The shortest word for a number that FBM stored in single precision."""
    return real_word(float(str(np.float32(value))))


def _text(stored: bytes) -> str:
    return stored.partition(b"\0")[0].decode(errors="replace")


def _layers(architecture: Any) -> list[str]:
    if not 0 <= architecture["layers"] <= MOST_LAYERS:
        raise ValueError
    words = [str(architecture["inputs"])]
    for layer in range(architecture["layers"]):
        activation, product = ACTIVATIONS[architecture["activations"][layer]], ""
        if "products" in architecture.dtype.names:
            channels, unit = (int(architecture[name][layer]) for name in ("channels", "products"))
            if channels not in (0, 1):
                activation += f"%{channels}" if channels > 0 else f"/{-channels}"
            if unit:
                product = f"product:{architecture['gates'][layer]}" + f".{-unit}" * (unit < 0)
        words += filter(None, [str(architecture["hidden"][layer]), activation, product])
    return [*words, str(architecture["outputs"])]


def _prior(stored: Any) -> str:
    first, second, third = (alpha or math.inf for alpha in stored["alphas"].tolist())
    numbers = Prior(float(stored["width"]), (first, second, third), bool(stored["scaled"]))
    return numbers.word() + PINS[stored["pin"]]


def _groups(architecture: Any, priors: Any, flags: Any) -> dict[str, Group]:
    """In the order of their parameters."""
    present, layers = architecture["present"], int(architecture["layers"])
    groups: dict[str, Group] = {}

    def add(name: str, field: str, at: Any = (), config: int = 0, omit_mask: int = 0) -> None:
        if field == "skips" or present[field][at]:
            stored = priors[field] if at == () else priors[field][at]
            prior = real_word(stored) if field in ("ah", "ao") else _prior(stored)
            omitted = np.flatnonzero(flags["omitted"] & omit_mask).tolist()
            text = _text(flags["text"].tobytes()[config:]) if config else ""
            groups[name] = Group(prior, tuple(omitted), text)

    add("ti", "ti")
    skips = 0  # whatever order they were typed in, FBM uses their priors in this one
    for layer in range(layers):
        for source in range(layer - 1):
            if present["skips"][layer] >> source & 1:
                add(f"h{source}h{layer}", "skips", skips, flags["skips"][skips])
                skips += 1
        if layer:
            add(f"h{layer - 1}h{layer}", "hh", layer - 1, flags["hidden"][layer])
        add(f"ih{layer}", "ih", layer, flags["inputs"][layer], 2 << layer)
        add(f"bh{layer}", "bh", layer, flags["biases"][layer])
        add(f"ah{layer}", "ah", layer)
        add(f"th{layer}", "th", layer)
    for layer in reversed(range(layers)):
        add(f"h{layer}o", "ho", layer, flags["hidden"][2 * layers - 1 - layer])
    add("io", "io", (), flags["inputs"][layers], 1)
    add("bo", "bo", (), flags["biases"][layers])
    add("ao", "ao")
    return groups


def _model(records: dict[str, bytes]) -> list[str]:
    model = _read(records, "M", MODEL)
    word = MODELS[model["letter"]]
    if word == "real":
        return [word, _prior(model["noise"]), *["acf"] * bool(model["correlated"])]
    if word != "survival":
        return [word]
    hazard = _read(records, "V", HAZARD)
    if hazard["letter"] == b"C":
        return [word, "const-hazard"]
    times = np.trim_zeros(hazard["times"], "b")
    return [word, "pw-const-hazard", *["log"] * bool(hazard["log"]), *map(real_word, times)]


def _data(contents: bytes) -> DataSpec:
    """Sizes and sources, and then a transformation for each input and target."""
    inputs, targets, integers = np.frombuffer(contents, "<i4", 3).tolist()
    head = len(contents) - TRANSFORM.itemsize * (inputs + targets)
    if min(inputs, targets) < 0:
        raise ValueError
    sources = [_text(word) for word in _read({"D": contents[:head]}, "D", *DATA)["sources"]]
    transforms = tuple(map(_transform, np.frombuffer(contents, TRANSFORM, offset=head)))
    spec = DataSpec(inputs, targets, INTEGER_TARGETS.get(integers, integers), tuple(sources[:2]))
    return replace(
        spec,
        test_words=tuple(filter(None, sources[2:])),
        input_transforms=transforms[:inputs],
        target_transforms=transforms[inputs:],
    )


def _transform(stored: Any) -> Transform:
    log, centred, standardised = map(bool, stored["flags"])
    shift, scale = (float(_short(stored[name])) for name in ("shift", "scale"))
    return Transform(log, shift, scale, centred, standardised)


def _schedule(contents: bytes) -> list[Step]:
    steps = np.frombuffer(contents, STEP)
    last = np.flatnonzero(steps["inverse_temperature"] == 1)[0]
    return [Step(beta, bias) for beta, bias in steps[: last + 1].tolist()]
