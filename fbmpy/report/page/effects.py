"""The leading columns' effects, as the page's pictures."""

from collections.abc import Sequence

from fbmpy.report.canvas import Picture, new_axes, picture
from fbmpy.report.effect_figure import draw_effect, legend_of, omission
from fbmpy.run.inspection.effects import Effect, Explainer

MOST_COLUMNS, MOST_PICTURES = 6, 9


def leading_effects(explainer: Explainer, ranked: Sequence[int]) -> list[Effect]:
    """`ranked` has the places of the table's columns, the most relevant first."""
    effects = [each for place in ranked[:MOST_COLUMNS] for each in explainer.effects(place)]
    return effects[:MOST_PICTURES]


def effect_pictures(effects: list[Effect]) -> list[Picture]:
    pictures = []
    for effect in effects:
        axes, legend = new_axes(effect.name, "", inches=(3.7, 3.0)), legend_of(effects)
        draw_effect(axes, effect, effects)
        title, caption = f"Effect of {effect.name}", omission(effect)
        pictures.append(picture(axes, title, caption, legend if len(legend) > 1 else ()))
    return pictures
