"""Ten species that a model never heard: does it call them unknown, and can it be taught them?"""

import argparse
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from birdseg.annotations import UNKNOWN, Event
from birdseg.data.dataset import Recording
from birdseg.errors import plain_messages
from birdseg.evaluation.events import matches
from birdseg.evaluation.scorecard import Scorecard, segmented
from birdseg.evaluation.summary import TITLES, cell
from birdseg.models.model import Model
from birdseg.reproduction.study import Study, with_thresholds, write_table

MODEL = "segnet_fast"
LEFT_OUT, TAUGHT_RECORDINGS, LEAST_RECORDINGS = 10, 5, 8
TWO_MINUTES = "trainer.max_steps=null", "trainer.max_minutes=2"
MEASURES = "macro_ap", "macro_auc", "any_bird_event_f1"  # which need no species threshold


@plain_messages()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the nips4bplus folder")
    parser.add_argument("--out", type=Path, default=Path("runs/new_species"))
    parser.add_argument("settings", nargs="*", help="more of train.py's arguments")
    options = parser.parse_args()
    data = "experiment=nips4bplus", f"data.root={options.data}", *options.settings
    everything = Study(data, {}, options.out).dataset
    counts = Counter(name for r in everything.recordings for name in r.species or ())
    common = sorted(name for name, count in counts.items() if count >= LEAST_RECORDINGS)
    new = sorted(np.random.default_rng(0).choice(common, LEFT_OUT, replace=False).tolist())
    print("Left out:", ", ".join(new))
    study = Study([*data, f"data.without=[{','.join(new)}]"], {}, options.out)
    (model,) = study.trained(MODEL)
    with_new = [r for r in everything.recordings if not set(new).isdisjoint(r.species or ())]

    rows = [["Threshold", "New: found", "New: named", "Known: found", "Known: rightly named"]]
    for threshold in model.thresholds.species, 0.3, 0.0:
        (judge,) = with_thresholds([model], species=threshold)
        found_new, named, _ = naming(judge, with_new, new)
        found_known, _, right = naming(judge, everything.split.test, model.classes)
        shares = found_new, named, found_known, right
        rows.append([f"{threshold:g}", *(f"{share:.0%}" for share in shares)])
    write_table(options.out / "table_unknown", rows)

    taught = few_of_each(with_new, new)
    tested = [r for r in dict.fromkeys(with_new + everything.split.test) if r not in taught]
    rows = [[f"Taught {len(taught)}, tested on {len(tested)}", *(TITLES[key] for key in MEASURES)]]
    for title, start in ("From scratch", None), ("Fine-tuned", model):
        learner, scorecard = study.taught(taught, new, start, *TWO_MINUTES), Scorecard(new)
        for recording in tested:
            assert recording.fingerprint not in learner.seen
            scorecard.add(recording, segmented(learner, recording))
        metrics = scorecard.metrics()
        rows.append([title, *(cell(key, metrics[key]) for key in MEASURES)])
    write_table(options.out / "table_fine_tuning", rows)


def naming(
    model: Model, recordings: Sequence[Recording], species: Collection[str]
) -> tuple[float, float, float]:
    """The share of those species' intervals that is found, and of those, named and named right."""
    marked, pairs = 0, []
    for recording in recordings:
        assert recording.fingerprint not in model.seen
        found = [
            Event(s.start_s, s.end_s, s.species) for s in segmented(model, recording).syllables
        ]
        truth = [event for event in recording.events or () if event.label in species]
        marked += len(truth)
        pairs += [(ours.label, theirs.label) for ours, theirs in matches(found, truth)]
    named, right = np.mean([(ours != UNKNOWN, ours == theirs) for ours, theirs in pairs], axis=0)
    return len(pairs) / marked, named, right


def few_of_each(recordings: Sequence[Recording], species: Sequence[str]) -> list[Recording]:
    """A recording counts for every one of the species in it, so none gets more than its share."""
    counts: Counter[str] = Counter()
    taken = []
    for at in np.random.default_rng(0).permutation(len(recordings)):
        held = set(species).intersection(recordings[at].species or ())
        if all(counts[name] < TAUGHT_RECORDINGS for name in held):
            taken.append(recordings[at])
            counts.update(held)
    return taken


if __name__ == "__main__":
    main()
