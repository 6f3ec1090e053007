"""The reports' plots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

BLUE, GREY = "#0072B2", "#9AA4AD"
MOST_DAY_LABELS = 12

Curve = tuple[np.ndarray, np.ndarray]  # recall and precision


def activity(rates: Mapping[str, float]) -> Figure:
    """`rates` are syllables a minute, under hours such as 2024-05-01T06:00."""
    days = sorted({hour[:10] for hour in rates})
    column = {day: at for at, day in enumerate(days)}
    image = np.full((24, len(days)), np.nan)
    for hour, rate in rates.items():
        image[int(hour[11:13]), column[hour[:10]]] = rate
    figure = Figure(figsize=(min(11, 4.5 + 0.35 * len(days)), 3), layout="constrained")
    axes = figure.subplots()
    shown = axes.imshow(
        image,
        cmap=colormaps["viridis"].with_extremes(bad="#EEF1F3"),
        vmin=0,
        vmax=max(rates.values()) or 1,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, len(days) - 0.5, 24, 0),
    )
    ticks = range(0, len(days), -(-len(days) // MOST_DAY_LABELS))
    axes.set_xticks(ticks, [days[at] for at in ticks], rotation=30, ha="right", fontsize=9)
    axes.set_yticks(range(0, 25, 6), [f"{hour:02}:00" for hour in range(0, 25, 6)], fontsize=9)
    axes.spines[:].set_visible(False)
    figure.colorbar(shown, label="syllables a minute")
    return figure


def confusion(counts: np.ndarray, truths: Sequence[str], names: Sequence[str], unit: str) -> Figure:
    """`counts` is (truth, name). The colour is the share of its row."""
    side = min(11, 3.2 + 0.3 * len(names))
    figure = Figure(figsize=(side + 1, side), layout="constrained")
    axes, size = figure.subplots(), min(10, 400 / len(names))
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    shown = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.6, 0, 1))
    style: dict[str, Any] = {"fontsize": size, "parse_math": False}
    axes.set_xticks(range(len(names)), [name[:30] for name in names], rotation=90, **style)
    axes.set_yticks(range(len(truths)), [name[:30] for name in truths], **style)
    axes.set(xlabel="named as", ylabel="truth")
    for row, column in np.argwhere(counts).tolist() if len(names) <= 60 else ():
        colour = "white" if shares[row, column] > 0.45 else "black"
        text = str(counts[row, column])
        axes.text(column, row, text, ha="center", va="center", fontsize=0.8 * size, color=colour)
    figure.colorbar(shown, label=f"share of the row's {unit}", shrink=0.6)
    return figure


def precision_recall(pooled: Curve, species: Sequence[Curve], title: str) -> Figure:
    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    axes = figure.subplots()
    for at, curve in enumerate(species):
        label = None if at else "each species"
        axes.plot(*curve, color=GREY, lw=0.7, alpha=0.45, label=label)
    halo = [patheffects.withStroke(linewidth=4.5, foreground="white")]
    axes.step(*pooled, where="post", color=BLUE, lw=2.5, label="pooled", path_effects=halo)
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.01), ylim=(0, 1.01), title=title)
    axes.spines[["top", "right"]].set_visible(False)
    if species:
        axes.legend(loc="lower left")
    return figure
