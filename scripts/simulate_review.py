"""What do 200 reviewed syllables gain? NIPS4Bplus's intervals stand in for the reviewer.

A model that knows fold 1 predicts folds 2 to 4, learns from a review of them, and is tested on 0.
"""

import argparse
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from birdseg.annotations.review import NO_BIRD, RENAMED, RIGHT, UNSURE, write_review
from birdseg.data.dataset import Recording
from birdseg.data.folder.settings import FolderSettings
from birdseg.data.folder.survey import survey_folder
from birdseg.data.targets import IGNORE
from birdseg.errors import plain_messages
from birdseg.evaluation.summary import TITLES, cell
from birdseg.evaluation.syllable_truth import syllable_truth
from birdseg.hydra_programs import composed
from birdseg.prediction.choices import Request, chosen
from birdseg.prediction.inputs import find_inputs
from birdseg.prediction.messages import Order
from birdseg.prediction.predict import predict
from birdseg.prediction.results import Results
from birdseg.prediction.store import open_results
from birdseg.report.sampling import Pick, record, syllables_of
from birdseg.report.tally import Tally
from birdseg.reproduction.study import Study, write_table
from birdseg.settings import checked

MODEL = "segnet_fast"
START = "data.skip_folds=[2,3,4]", "trainer.max_steps=700", "trainer.refit_share=0"
REVIEWED, FURTHER_STEPS, SEEDS = 200, 300, (1, 2)
MEASURES = "macro_ap", "hamming_loss", "event_f1"


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the nips4bplus folder")
    parser.add_argument("--out", type=Path, default=Path("runs/review"))
    options = parser.parse_args()
    data, out = ("experiment=nips4bplus", f"data.root={options.data}"), options.out
    study = Study([*data, *START], {}, out)
    (start,) = study.trained(MODEL)
    used = {recording.fingerprint for recording in study.dataset.recordings}
    pool = {r.name: r for r in Study(data, {}, out).dataset.recordings if r.fingerprint not in used}
    (folder := out / "pool").mkdir(exist_ok=True)
    for recording in pool.values():
        shutil.copy(str(recording.source), folder)
    predict(
        find_inputs([folder]),
        out / "results",
        Order(out / MODEL / "model.pt"),
        Request(),
        workers=1,
    )
    settings = composed(["data=folder", f"data.root={folder}"]).data
    reading = checked(FolderSettings, settings, but=("name", "classes"))

    rows = [["Reviewed", "Seed", *(TITLES[key] for key in MEASURES)]]
    with open_results(out / "results") as store:
        results = Results(store, chosen(store, Request()))
        for seed in SEEDS:
            for title, picks in {
                "None": [],
                "At random": at_random(results, seed),
                "Least certain": Tally(results).sampler.least_certain(REVIEWED),
            }.items():
                decisions = verdicts(results, picks, pool)
                print(title, dict(Counter(decision["verdict"] for decision in decisions)))
                write_review(folder / "review.json", results.front_end.grid, decisions)
                taught = study.dataset.split.train + survey_folder(reading).recordings
                limits = f"trainer.max_steps={FURTHER_STEPS}", f"seed={seed}"
                model = study.taught(taught, start.classes, start, *limits)
                model = replace(model, thresholds=start.thresholds, calibration=start.calibration)
                metrics = study.scorecard([model]).metrics()
                rows.append([title, str(seed), *(cell(key, metrics[key]) for key in MEASURES)])
    write_table(out / "table_review", rows)


def at_random(results: Results, seed: int) -> list[Pick]:
    picks = [
        Pick(recording, minute.number, syllable.id, syllable.species, syllable.confidence, "")
        for recording in results.recordings
        for minute in results.minutes(recording)
        for syllable in results.naming.syllables(minute)
    ]
    return [picks[at] for at in np.random.default_rng(seed).choice(len(picks), REVIEWED, False)]


def verdicts(
    results: Results, picks: Sequence[Pick], pool: dict[str, Recording]
) -> list[dict[str, Any]]:
    """Where intervals of two species hold a syllable, and it is taken for neither, it is unsure."""
    decisions, classes = [], results.naming.classes
    for pick, syllable in zip(picks, syllables_of(results, picks), strict=True):
        labelled = pool[Path(pick.recording.file).stem]
        (truth,) = syllable_truth(labelled, [syllable], classes, results.front_end.grid)
        names = [classes[at] for at in np.flatnonzero(truth == 1).tolist()]
        if pick.suggested in names:
            verdict = {"verdict": RIGHT}
        elif len(names) == 1:
            verdict = {"verdict": RENAMED, "label": names[0]}
        else:
            verdict = {"verdict": UNSURE if names or IGNORE in truth else NO_BIRD}
        details = record(results, pick.recording, syllable, pick.suggested)
        decisions.append({**details, **verdict, "decided_at": ""})
    return decisions


if __name__ == "__main__":
    main()
