"""What eval.py does: score a model on recordings that it has not heard."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import groupby
from pathlib import Path
from typing import Any

from omegaconf import DictConfig
from tqdm import tqdm

from birdseg.data.catalogue import load_dataset
from birdseg.data.dataset import Dataset, Recording
from birdseg.errors import BirdsegError
from birdseg.evaluation.pictures import comparison
from birdseg.evaluation.scorecard import Scorecard, all_segmented
from birdseg.evaluation.summary import summary
from birdseg.figures import save_png
from birdseg.files import replacing
from birdseg.models.model import Model
from birdseg.models.model_file import load_folds, load_model
from birdseg.output_names import STORE_NAME
from birdseg.report.evaluation import evaluation_report
from birdseg.report.site import Site
from birdseg.settings import checked, one_of


@dataclass(frozen=True)
class EvalSettings:
    checkpoint: str
    run_dir: str
    split: str
    allow_seen: bool
    pictures: int
    engine: str

    def __post_init__(self) -> None:
        one_of(dict.fromkeys(["test", "validation", "train"]), self.split, "split")
        if self.pictures < 0:
            raise BirdsegError(f"pictures can't be negative: {self.pictures}")


def evaluate(cfg: DictConfig) -> dict[str, Any]:
    settings = checked(EvalSettings, cfg, but=("data", "model", "spectrogram", "trainer", "seed"))
    checkpoint, out = Path(settings.checkpoint).expanduser(), Path(settings.run_dir).expanduser()
    model, dataset = load_model(checkpoint, settings.engine), load_dataset(cfg.data)
    recordings: list[Recording] = getattr(dataset.split, settings.split)
    all_new = model.seen.isdisjoint(recording.fingerprint for recording in dataset.recordings)
    if settings.split == "test" and dataset.own_split and all_new:
        recordings = dataset.recordings
    if not recordings:
        raise BirdsegError(
            f"the data has too few sites, days or recordings for a {settings.split} part; "
            "choose another with split=, or another data.root"
        )
    if settings.split == "test" and not settings.allow_seen:
        judges = unbiased_models(model, checkpoint, recordings, settings.engine)
    else:
        judges = [model] * len(recordings)

    if (out / STORE_NAME).exists():
        raise BirdsegError(f"{out} holds predictions; choose another run_dir")
    _clear_pictures(out)
    site = Site(out, title=str(checkpoint))
    scorecard = Scorecard(_shared_classes(model, dataset), dataset.bout_gap_s)
    judged = dict(zip(recordings, judges, strict=True))
    results = (
        pair
        for judge, theirs in groupby(judged, judged.__getitem__)
        for pair in all_segmented(judge, list(theirs))
    )
    scored = (
        (recording, result, scorecard.add(recording, result))
        for recording, result in tqdm(results, "Scoring", len(judged), disable=None)
    )
    # Only the worst results are held. One more is asked for, or none at all would be scored.
    worst = nlargest(settings.pictures + 1, scored, key=lambda each: each[2].gravity)
    pictured = {recording: faults for recording, _, faults in worst[: settings.pictures]}
    for recording, result, _ in worst[: settings.pictures]:
        save_png(comparison(recording, result), out / _picture_name(recording), dpi=110)

    metrics = {
        "model": model.identity,
        "data": cfg.data.name,
        "split": settings.split,
        "recordings": len(recordings),
        "seen_in_training": sum(
            r.fingerprint in judge.seen for r, judge in zip(recordings, judges, strict=True)
        ),
        "cross_validated": any(judge is not model for judge in judges),
        "synthetic": dataset.synthetic,
        **scorecard.metrics(),
        "intervals": scorecard.intervals(),
        "pictures": list(map(_picture_name, pictured)),
    }
    with replacing(out / "metrics.json") as draft:
        draft.write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
    captions = [(r.name, str(faults), _picture_name(r)) for r, faults in pictured.items()]
    page = evaluation_report(site, metrics, scorecard, captions, _caveats(metrics))
    print(summary(metrics), _caveats(metrics), f"Wrote metrics.json, and {page}", sep="\n\n")
    return metrics


def unbiased_models(
    model: Model, checkpoint: Path, recordings: Sequence[Recording], engine: str = "auto"
) -> list[Model]:
    """For each recording, the model or else one of its folds' models that has never heard it."""
    candidates = [model]
    if any(recording.fingerprint in model.seen for recording in recordings):
        candidates += load_folds(model, checkpoint, engine)
    judges = {r: [m for m in candidates if r.fingerprint not in m.seen] for r in recordings}
    if heard := [recording.name for recording, models in judges.items() if not models]:
        raise BirdsegError(
            f"{checkpoint} was trained or validated on {len(heard)} of the {len(recordings)} test "
            f"recordings, such as {heard[0]}. To score them all the same, add allow_seen=true"
        )
    return [judges[recording][0] for recording in recordings]


def _shared_classes(model: Model, dataset: Dataset) -> list[str]:
    shared = [name for name in dataset.classes if name in model.classes]
    if len(shared) < len(dataset.classes):
        print(
            f"The model knows {len(shared)} of the data's {len(dataset.classes)} species. ", end=""
        )
        print("The others are ignored." if shared else "It is scored as bird or not.")
    return shared


def _picture_name(recording: Recording) -> str:
    return f"pictures/{recording.flat_name}.png"


def _clear_pictures(out: Path) -> None:
    """An earlier evaluation's pictures must not pass for this one's."""
    (out / "pictures").mkdir(parents=True, exist_ok=True)
    if (path := out / "metrics.json").exists():
        try:
            earlier = json.loads(path.read_bytes())["pictures"]
        except (ValueError, KeyError, TypeError):
            raise BirdsegError(f"{path} is not birdseg's; choose another run_dir") from None
        for name in earlier:
            (out / "pictures" / Path(name).name).unlink(missing_ok=True)


def _caveats(metrics: dict[str, Any]) -> str:
    lines = [f"{metrics['recordings']} {metrics['split']} recordings of {metrics['data']}."]
    if metrics["cross_validated"]:
        lines.append("Each was scored by the fold's model that had not heard it.")
    if metrics["seen_in_training"]:
        lines.append(f"The model has heard {metrics['seen_in_training']}, so this is not a test.")
    if metrics["synthetic"]:
        lines.append("They are synthetic: these figures are not accuracy on real birds.")
    return " ".join(lines)
