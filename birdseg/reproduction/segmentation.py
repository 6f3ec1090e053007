"""Bird or not, against painted masks: the paper's table 1 and the thesis's tables 5.1 to 5.3."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from birdseg.baselines.hierarchy import Hierarchy, fixed_thresholds
from birdseg.baselines.shs import VARIANTS, ShsSettings
from birdseg.baselines.shs_fitting import qualities
from birdseg.data.targets import mask_target
from birdseg.evaluation.pictures import Backdrop, pixel_labels, side_by_side
from birdseg.evaluation.segments import MATCH_THRESHOLDS, SegmentCounts
from birdseg.evaluation.summary import cell
from birdseg.models.model import Model
from birdseg.palette import SPECIES_COLOURS
from birdseg.reproduction import published
from birdseg.reproduction.study import Study, with_thresholds, write_table
from birdseg.segmenter import Maps, Segmenter
from birdseg.training.fit_baselines import fit_shs_on

SIZE_FILTER = 345
RANDOM_DRAWS = 20
ENERGY_THRESHOLDS = 0.07, 0.075, 0.08, 0.085, 0.09
NEAL_THRESHOLDS = 0.2, 0.3, 0.4, 0.5, 0.6
COLUMNS = {"tpr": "TPR", "fpr": "FPR", "mapping_score": "Mapping"} | {
    f"segment_{kind}_{threshold}": f"{kind[0].upper()} {threshold}"
    for threshold in MATCH_THRESHOLDS
    for kind in ("precision", "recall")
}
Methods = dict[str, list[Model]]


class SegmentationTables:
    def __init__(self, study: Study, out: Path) -> None:
        self.study, self.out = study, out

    def table_1(self) -> None:
        """With the ROC plot and the picture of the methods side by side."""
        networks = {name: self.study.trained(name) for name in ("segnet", "segnet_fast")}
        # The thesis, from which the paper takes these rows, filters SHS's segments alone.
        methods = {**networks, "SHS": self._shs(ShsSettings(), SIZE_FILTER), **self._neal(0)}
        scorecards = {name: self.study.scorecard(method) for name, method in methods.items()}
        rows = [["Method", "TPR", "FPR", "TPR at FPR 0.02", "Published TPR, FPR"]]
        for name, scorecard in scorecards.items():
            metrics = scorecard.metrics()
            if name == "SHS":  # its foreground score is Neal's
                del metrics["tpr_at_fpr_0.02"]
            figures = [cell(key, metrics.get(key)) for key in ("tpr", "fpr", "tpr_at_fpr_0.02")]
            rows.append([name, *figures, _listed(published.TABLE_1.get(name, ()))])
        write_table(self.out / "table_1", rows)

        methods["Energy 0.08"] = self._energy(0)["Energy 0.08"]
        shown = {name: methods[name] for name in ("Energy 0.08", "Neal 0.4", "SHS", *networks)}
        self._save(self._roc(shown), "roc")
        self._save(self._side_by_side(shown), "methods")

    def table_5_1(self) -> None:
        self._variants("table_5.1", "fixed", published.TABLE_5_1)

    def table_5_2(self) -> None:
        self._variants("table_5.2", "adaptive", published.TABLE_5_2)

    def table_5_3(self) -> None:
        by_filter = {
            size: {**self._energy(size), **self._neal(size), "SHS": self._shs(ShsSettings(), size)}
            for size in (SIZE_FILTER, 0)
        }
        self._thesis_table("table_5.3", by_filter, published.TABLE_5_3)

    def shs_limits(self) -> None:
        """What holds SHS back: its hierarchy, or the prediction of its segments' quality?"""
        settings, random = ShsSettings(), np.random.default_rng(0)
        thresholds = fixed_thresholds(settings.lowest, settings.highest, settings.levels)
        true, drawn = SegmentCounts(), SegmentCounts()
        for forest, split in zip(self._forests, self.study.splits, strict=True):
            for recording in split.test:
                mask = recording.mask
                assert mask is not None
                result, bird = forest.segment(recording.source), mask_target(mask, ()).bird
                hierarchy, frames = Hierarchy(result.foreground, thresholds), len(result.times)
                quality = qualities(hierarchy, mask.grid.resample(bird, result.grid, range(frames)))
                guesses = [(drawn, random.random(len(quality))) for _ in range(RANDOM_DRAWS)]
                for counts, given in [(true, quality), *guesses]:
                    chosen = hierarchy.best_mask(given, SIZE_FILTER)
                    counts.add(result.grid.resample(chosen, mask.grid, range(bird.shape[1])), bird)
        rows = [
            ["Qualities given to the selection", "Mapping"],
            ["True", cell("", true.mapping_score())],
            [f"Random, mean of {RANDOM_DRAWS} draws", cell("", drawn.mapping_score())],
        ]
        write_table(self.out / "table_shs_limits", rows)

    def _variants(self, name: str, hierarchy: str, theirs: Mapping[str, Sequence[float]]) -> None:
        by_filter = {
            size: {v: self._shs(ShsSettings(hierarchy, features=v), size) for v in VARIANTS}
            for size in (SIZE_FILTER, 0)
        }
        self._thesis_table(name, by_filter, theirs)

    def _thesis_table(
        self, name: str, by_filter: Mapping[int, Methods], theirs: Mapping[str, Sequence[float]]
    ) -> None:
        rows = [["Method", "Size filter", *COLUMNS.values(), "Published TPR, FPR, mapping"]]
        for size, methods in by_filter.items():
            for title, method in methods.items():
                metrics = self.study.scorecard(method).metrics()
                figures = [cell(key, metrics.get(key)) for key in COLUMNS]
                rows.append([title, str(size), *figures, _listed(theirs[title] if size else ())])
        write_table(self.out / name, rows)

    @cached_property
    def _forests(self) -> list[Model]:
        return [replace(m, segmenter=_Remembered(m.segmenter)) for m in self.study.trained("neal")]

    def _neal(self, size: int) -> Methods:
        return {
            f"Neal {value}": with_thresholds(self._forests, bird=value, min_pixels=size)
            for value in NEAL_THRESHOLDS
        }

    def _energy(self, size: int) -> Methods:
        energy = self.study.trained("energy")
        return {
            f"Energy {value}": with_thresholds(energy, bird=value, min_pixels=size)
            for value in ENERGY_THRESHOLDS
        }

    def _shs(self, settings: ShsSettings, size: int) -> list[Model]:
        """What `train.py model=shs` fits, on forests that every row shares."""
        seed = self.study.config("shs").seed
        return [
            fit_shs_on(forest, settings, split.train + split.validation, size, seed)
            for forest, split in zip(self._forests, self.study.splits, strict=True)
        ]

    def _roc(self, methods: Methods) -> Figure:
        figure = Figure(figsize=(6.5, 4.5), layout="constrained")
        axes = figure.subplots()
        for (name, method), colour in zip(methods.items(), SPECIES_COLOURS, strict=False):
            scorecard = self.study.scorecard(method)
            if name != "SHS":
                axes.plot(*scorecard.histogram.roc(), color=colour)
            metrics = scorecard.metrics()
            axes.plot(metrics["fpr"], metrics["tpr"], "o", color=colour, mec="black", label=name)
        axes.axvline(0.02, color="grey", linestyle=":")
        axes.set(xlabel="Pixel FPR", ylabel="Pixel TPR", xlim=(0, 0.1), ylim=(0, 1))
        axes.set_title("Curves vary the threshold; dots are the methods' own masks", fontsize=10)
        axes.legend(loc="lower right")
        return figure

    def _side_by_side(self, methods: Methods) -> Figure:
        """On the test recording with the most paint."""
        tested = [(r, at) for at, split in enumerate(self.study.splits) for r in split.test]
        recording, fold = max(
            tested, key=lambda t: (t[0].mask.pixels > 0).sum() if t[0].mask else 0
        )
        results = {name: m[fold].segment(recording.source) for name, m in methods.items()}
        masks = {name: pixel_labels(result) for name, result in results.items()}
        return side_by_side(recording, Backdrop.of(results["SHS"]), masks)

    def _save(self, figure: Figure, name: str) -> None:
        for suffix in "png", "pdf":
            figure.savefig(self.out / f"{name}.{suffix}", dpi=100)


class _Remembered(Segmenter):
    """Dozens of rows need the same probability maps, and making them is the slow part."""

    def __init__(self, segmenter: Segmenter) -> None:
        super().__init__()
        self.name, self._segmenter = segmenter.name, segmenter
        self._maps: dict[int, np.ndarray] = {}

    def segment(self, features: np.ndarray, threshold: float | None) -> Maps:
        if (key := hash(features.tobytes())) not in self._maps:
            self._maps[key] = self._segmenter.segment(features, threshold).foreground
        return Maps(self._maps[key].copy(), self._maps[key] > threshold)


def _listed(figures: Sequence[float]) -> str:
    return ", ".join(map(str, figures)) or "-"
