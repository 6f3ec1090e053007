"""The page that eval.py writes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from birdseg.annotations import UNKNOWN
from birdseg.evaluation.scorecard import Scorecard
from birdseg.evaluation.summary import summary_tables
from birdseg.report import plots
from birdseg.report.site import Site

NO_MARK = "no marked species"


def evaluation_report(
    site: Site,
    metrics: dict[str, Any],
    scorecard: Scorecard,
    worst: Sequence[tuple[str, str, str]],
    caveats: str,
) -> Path:
    """`worst` holds recordings' names, what is wrong with each, and their pictures."""
    curves = []
    if scorecard.presence and (columns := scorecard.presence.columns())[0].any():
        present, _, scores = columns
        species = [_curve(*pair) for pair in zip(present, scores, strict=True) if pair[0].any()]
        pooled = _curve(present.ravel(), scores.ravel())
        curves.append(site.plot("lists", plots.precision_recall(pooled, species, "Species lists")))
    if pixels := scorecard.histogram.precision_recall():
        curves.append(site.plot("pixels", plots.precision_recall(pixels, [], "Bird pixels")))

    confusion = None
    if (counts := scorecard.confusion).any():
        used = np.append((counts + counts.T)[:-1].any(axis=1), True)
        names = [name for name, kept in zip(scorecard.classes, used, strict=False) if kept]
        counts = counts[used][:, used]
        figure = plots.confusion(counts, [*names, NO_MARK], [*names, UNKNOWN], "syllables")
        confusion = site.plot("confusion", figure)
    elif (counts := scorecard.pixels.bird).any():
        names = ["background", "bird"]
        confusion = site.plot("confusion", plots.confusion(counts, names, names, "pixels"))

    values = {"curves": curves, "confusion": confusion, "worst": worst, "caveats": caveats}
    site.page("index.html", "evaluation.html", tables=summary_tables(metrics), **values)
    return site.finish()


def _curve(present: np.ndarray, scores: np.ndarray) -> plots.Curve:
    precision, recall, _ = precision_recall_curve(present, scores, drop_intermediate=True)
    return recall, precision
