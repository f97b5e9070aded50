"""Figures of a literature: its classical p-curve and its funnel."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from helpers.pcurve import ClassicalCurve
from helpers.pcurve._distributions import CRITICAL_Z
from helpers.pcurve.meta import effects_and_errors
from helpers.plots.style import BLACK, BLUE, GREY, ORANGE, axes_or_new


def classical(curve: ClassicalCurve, ax: Axes | None = None) -> Axes:
    """The observed p-curve, beside those expected with no effect and with 33% power."""
    ax, percent = axes_or_new(ax, "", ""), 100 * curve.shares()
    middles, label = percent.index - 0.005, f"{len(curve.results):,} observed"
    ax.bar(middles, percent["observed"], 0.009, color=BLUE, label=label)
    ax.plot(middles, percent["low_power"], "o-", color=ORANGE, label="33% power")
    ax.axhline(20, color=BLACK, linestyle="--", linewidth=1.5, label="No effect")
    ax.set(xlabel="p value", ylabel="Significant results (%)", xlim=(0, 0.05), ylim=(0, 100))
    ax.set_xticks(np.arange(6) / 100, ["0", ".01", ".02", ".03", ".04", ".05"])
    ax.set_title(curve.verdict.capitalize())
    ax.legend(loc="upper right" if percent["observed"].iloc[3:].max() < 65 else "upper left")
    return ax


def funnel(effect: ArrayLike, se: ArrayLike, ax: Axes | None = None, color: str = BLUE) -> Axes:
    """Each study's effect against its standard error, with the most precise at the top.

    The shaded triangle holds the results that are not significant.
    """
    effects, errors = effects_and_errors(effect, se)
    ax = axes_or_new(ax, "Estimated effect", "Standard error")
    bottom = 1.1 * errors.max() if ax.get_autoscaley_on() else max(ax.get_ylim())
    margin = CRITICAL_Z * bottom
    ax.fill([0, -margin, margin], [0, bottom, bottom], color=GREY, alpha=0.15, linewidth=0)
    ax.plot(effects, errors, "o", color=color, alpha=0.75, markeredgewidth=0, markersize=5)
    ax.set_ylim(bottom, 0)
    return ax
