"""One network's weights and sigmas, in the layouts of FBM's net-display."""

from collections.abc import Iterator
from dataclasses import dataclass

from fbmpy.arrays import Floats
from fbmpy.errors import UserError
from fbmpy.net.layout import Group, Layout
from fbmpy.report.spec_text import omit_text


@dataclass(frozen=True)
class Display:
    """What to show. Groups count from 1, and the noise levels follow the last."""

    weights: bool = True
    sigmas: bool = True
    group: int | None = None
    per_line: int = 10
    per_section: int | None = None

    def check_group(self, layout: Layout) -> None:
        noise = self.sigmas and layout.has_noise
        if self.group is not None and self.group > len(layout.groups) + noise:
            raise UserError(f"there is no group {self.group}; net-spec lists the groups")


def plain_lines(layout: Layout, weights: Floats, sigmas: Floats, display: Display) -> Iterator[str]:
    """The weights, or else the sigmas, one a line."""
    values = weights if display.weights else sigmas
    if display.group is not None:
        parts = [group.weights if display.weights else group.sigmas for group in layout.groups]
        values = values[[*parts, layout.noise_sigmas][display.group - 1]]
    return (f"{value:.16g}" for value in values.tolist())


def heading_lines(path: str, iteration: int, display: Display) -> list[str]:
    heading = f'Network in file "{path}" with index {iteration}'
    if not (display.weights and display.sigmas):
        heading += ", parameters only" if display.weights else ", sigmas only"
    return ["", heading + (f", group {display.group} only" if display.group else "")]


def group_lines(layout: Layout, weights: Floats, sigmas: Floats, display: Display) -> Iterator[str]:
    for number, group in enumerate(layout.groups, 1):
        adjusts = group.spec.kind == "adjustments"
        if display.group not in (None, number) or (adjusts and not display.sigmas):
            continue
        yield from ["", _title(layout, group, number, display), ""]
        own_sigmas = sigmas[group.sigmas]
        if not display.weights:
            yield from _sigma_lines(group.spec.kind, own_sigmas)
        elif adjusts:
            yield from _wrap(" " * 11, [f"{sigma:6.2f}" for sigma in own_sigmas], Display())
        else:
            yield from _weight_lines(group, weights[group.weights], own_sigmas, display)
    number, noise = len(layout.groups) + 1, sigmas[layout.noise_sigmas]
    if len(noise) and display.sigmas and display.group in (None, number):
        yield from ["", f"Noise levels [{number}]", "", *_sigma_lines("noise", noise)]
    yield ""


def _title(layout: Layout, group: Group, number: int, display: Display) -> str:
    def name(layer: int) -> str:
        ends = {0: "Input", layout.net.output_layer: "Output"}
        return ends.get(layer, f"Hidden Layer {layer - 1}")

    spec = group.spec
    title = f"{name(spec.layer)} {spec.kind.title()}"
    if spec.source is not None:
        title = f"{name(spec.source)} to {title}"
    if display.weights and spec.connections is not None:
        return f"{title} (configured) [{number}]"
    if display.weights and spec.omitted:
        return f"{title} [{number}] ({omit_text(layout.net, spec)})"
    return f"{title} [{number}]"


def _sigma_lines(kind: str, sigmas: Floats) -> Iterator[str]:
    fields = [f"{sigma:5.2f}" for sigma in sigmas]
    if kind == "adjustments":
        return _wrap(" " * 10, fields, Display(), 10)
    if kind in ("biases", "offsets", "embeddings"):
        return iter([f"{sigmas[0]:7.2f}"])
    return _wrap(f"{sigmas[0]:7.2f} - ", fields[1:], Display(), 10)


def _weight_lines(group: Group, weights: Floats, sigmas: Floats, display: Display) -> Iterator[str]:
    """A paragraph of weights for each source, labelled with its sigmas if those are shown."""
    if group.spec.kind != "weights":
        labels = [f"{sigmas[0]:10.2f}:"]
    elif group.configured is not None:
        labels = [f"{sigmas[0]:5.2f}:     "]
    else:
        common = [f"{sigmas[0]:5.2f}"] + [" " * 5] * len(group.sources)
        by_source = sigmas[1 + group.place_in_sets]
        labels = [f"{left} {own:4.2f}:" for left, own in zip(common, by_source, strict=False)]
    if not labels:  # every input is omitted
        yield f"{sigmas[0]:5.2f}" if display.sigmas else ""
    style = "+6.2f" if display.sigmas else "+7.3f"
    for source, label in enumerate(labels):
        if source > 0:
            yield ""
        fields = [format(weight, style) for weight in weights.reshape(len(labels), -1)[source]]
        yield from (
            _wrap(label, fields, display) if display.sigmas else _wrap("", fields, display, 0)
        )


def _wrap(label: str, fields: list[str], display: Display, indent: int = 11) -> Iterator[str]:
    section_size = display.per_section or len(fields) or 1
    for first in range(0, max(len(fields), 1), section_size):
        if first > 0:
            yield ""
        section = fields[first : first + section_size]
        for start in range(0, max(len(section), 1), display.per_line):
            yield label + " ".join(section[start : start + display.per_line])
            label = " " * indent
