"""Fitting the baselines, from their part of the config."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
from omegaconf import DictConfig

from birdseg.baselines.energy import Energy
from birdseg.baselines.mlr import Bag, MlrSettings, fit_mlr
from birdseg.baselines.neal_fitting import ForestSettings, fit_neal
from birdseg.baselines.painted import painted_windows, synthetic_rain
from birdseg.baselines.shs import ShsSettings
from birdseg.baselines.shs_fitting import fit_shs
from birdseg.baselines.two_stage import TwoStage, described_segments
from birdseg.data.dataset import Recording
from birdseg.errors import BirdsegError
from birdseg.models.model import Model
from birdseg.models.model_file import load_folds, load_model
from birdseg.parallel import ordered_map
from birdseg.settings import checked, only_keys
from birdseg.training.job import Fit, Job

MAX_SHS_RECORDINGS = 200  # their windows are all held in memory; the thesis has 50


def energy_fitter(node: DictConfig) -> Fit:
    only_keys(node, "model.", "name", "thresholds")

    def fit(job: Job) -> Model:
        if job.front_end.kind != "paper":
            raise BirdsegError("the energy thresholds are for spectrogram.kind=paper")
        return replace(job.model(Energy()), classes=())

    return fit


def neal_fitter(node: DictConfig) -> Fit:
    only_keys(node, "model.", "name", "thresholds", "forest")
    return partial(_fit_forest, checked(ForestSettings, node.forest, "model.forest."))


def shs_fitter(node: DictConfig) -> Fit:
    settings = checked(ShsSettings, node.settings, "model.settings.")
    first_stage = _first_stage(node)

    def fit(job: Job) -> Model:
        recordings, min_pixels = job.fitting_recordings, job.thresholds.min_pixels
        model = fit_shs_on(first_stage(job), settings, recordings, min_pixels, job.seed)
        shs = model.segmenter
        print(f"SHS: {len(shs.arrays['peaks'])} templates, C = {shs.settings['penalty']:g}")
        return replace(model, seen=model.seen | job.model(shs).seen)

    return fit


def mlr_fitter(node: DictConfig) -> Fit:
    settings = checked(MlrSettings, node.settings, "model.settings.")
    return partial(_fit_two_stage, settings, _first_stage(node))


def fit_shs_on(
    source: Model, settings: ShsSettings, recordings: list[Recording], min_pixels: int, seed: int
) -> Model:
    recordings = [recording for recording in recordings if recording.has_pixel_targets]
    if len(recordings) > MAX_SHS_RECORDINGS:
        print(f"SHS learns from {MAX_SHS_RECORDINGS} of the {len(recordings)} recordings.")
        drawn = np.random.default_rng(seed).permutation(len(recordings))
        recordings = [recordings[at] for at in drawn[:MAX_SHS_RECORDINGS]]
    rainy = windows = list(painted_windows(source.front_end, recordings))
    if "rain" in settings.features and not any(window.rain.any() for window in windows):
        print("No rain is painted, so the rain templates come from synthetic scenes.")
        rainy = synthetic_rain(source.front_end)
    bin_hz = source.front_end.grid.bin_hz
    shs = fit_shs(settings, source.segmenter, windows, rainy, bin_hz, min_pixels, seed)
    thresholds = replace(source.thresholds, bird=None, min_pixels=min_pixels)
    seen = source.seen | {recording.fingerprint for recording in recordings}
    return Model(source.front_end, shs, source.classes, thresholds, seen)


def _fit_forest(settings: ForestSettings, job: Job) -> Model:
    windows = partial(painted_windows, job.front_end, job.fitting_recordings)
    return replace(job.model(fit_neal(settings, windows, job.seed)), classes=())


def _fit_two_stage(settings: MlrSettings, first_stage: Fit, job: Job) -> Model:
    if not job.classes:
        raise BirdsegError("model=mlr names species, and this data has none")
    source = first_stage(job)
    front_end, min_pixels = source.front_end, job.thresholds.min_pixels

    def bag(recording: Recording) -> Bag:
        parts = []
        for window in front_end.windows(recording.audio()):
            result = source.analyse(window)
            features = front_end.compress(result.power)
            parts.append(described_segments(features, result.maps.mask, min_pixels)[1])
        labels = [at for at, name in enumerate(job.classes) if name in (recording.species or ())]
        return Bag(np.concatenate(parts), tuple(labels))

    bags = list(ordered_map(bag, [r for r in job.fitting_recordings if r.species is not None]))
    skipped = sum(not bag.usable for bag in bags)
    print(f"MLR skips {skipped} of {len(bags)} recordings, for more species than it can place.")
    weights = fit_mlr(settings, bags, len(job.classes))
    stored = {**asdict(settings), "min_pixels": min_pixels}
    model = job.model(TwoStage(source.segmenter, stored, {"weights": weights}))
    thresholds = replace(model.thresholds, bird=source.thresholds.bird)
    return replace(model, front_end=front_end, thresholds=thresholds, seen=model.seen | source.seen)


def _first_stage(node: DictConfig) -> Fit:
    """A forest of its own, unless `source` names a model file."""
    only_keys(node, "model.", "name", "thresholds", "forest", "source", "settings")
    if node.source is None:
        return partial(_fit_forest, checked(ForestSettings, node.forest, "model.forest."))
    path = Path(str(node.source)).expanduser()
    source = load_model(path)

    def unbiased(job: Job) -> Model:
        """A cross-validated source has a model that never heard this fold's test recordings."""
        tested = {r.fingerprint for r in set(job.split.test) - set(job.split.train)}
        if not tested & source.seen:
            return source
        for model in load_folds(source, path):
            if not tested & model.seen:
                return model
        print(f"{path} has heard test recordings, so eval.py will refuse to score them.")
        return source

    return unbiased
