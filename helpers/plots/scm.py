"""Figures of a confusion matrix and of its fitted similarity choice model."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from helpers import scm
from helpers.plots.style import BLACK, BLUE, axes_or_new

MOST_ANNOTATED = 16
MOST_LABELLED = 40
CENTRED: dict = {"ha": "center", "va": "center", "in_layout": False}


def table(
    values: pd.DataFrame, ax: Axes | None = None, digits: int = 0, limit: float | None = None
) -> Axes:
    """A stimulus by response table as shaded cells, with the numbers if they fit.

    Shading is full at `limit`, by default the largest size. Negative values are shaded orange.
    """
    ax, cells = axes_or_new(ax, "Response", "Stimulus"), values.to_numpy(dtype=float)
    limit = limit or float(np.nanmax(np.abs(cells))) or 1.0
    colours, lowest = ("PuOr", -limit) if (cells < 0).any() else ("Blues", 0)
    image = ax.imshow(cells, cmap=colours, vmin=lowest, vmax=limit, aspect="auto")
    ax.set(xlabel="Response", ylabel="Stimulus")
    if len(cells) <= MOST_LABELLED:
        ax.set_xticks(range(len(cells)), map(str, values.columns), parse_math=False)
        ax.set_yticks(range(len(cells)), map(str, values.index), parse_math=False)
        if sum(len(str(label)) for label in values.columns) > 60:
            ax.tick_params(axis="x", labelrotation=90)
    if len(cells) > MOST_ANNOTATED:
        ax.figure.colorbar(image, ax=ax)
        return ax
    pixels = min(ax.bbox.height / 1.3, ax.bbox.width / 2.5) / len(cells)  # that a cell has room for
    size = min(12, 72 * pixels / ax.figure.dpi)
    for (row, column), value in np.ndenumerate(cells):
        text = "-" if np.isnan(value) else f"{value:z.{digits}f}"
        colour = "white" if abs(value) > 0.6 * limit else BLACK
        ax.text(column, row, text, color=colour, size=size, **CENTRED)
    return ax


def residuals(fit: scm.ChoiceFit, ax: Axes | None = None) -> Axes:
    """Pearson residuals: purple where a cell has more than the model expects, orange for fewer."""
    return table(fit.residuals, ax, digits=1, limit=4)


def stimulus_map(fit: scm.ChoiceFit, ax: Axes | None = None) -> Axes:
    """The stimuli in two dimensions, with similar ones close together."""
    ax, places = axes_or_new(ax, "", ""), fit.map()
    ax.plot(*places.to_numpy().T, "o", color=BLUE)
    for label, (x, y) in places.iterrows():
        ax.annotate(str(label), (x, y), (4, 4), textcoords="offset points", parse_math=False)
    ax.set(xlabel="Dimension 1 (−log similarity)", ylabel="Dimension 2 (−log similarity)")
    ax.update_datalim(1.2 * places.to_numpy())  # room for the labels
    ax.set_aspect("equal", adjustable="datalim")
    return ax
