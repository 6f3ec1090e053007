"""When two species' syllables touch, do both come out? On NIPS4Bplus's test recordings, mixed.

The syllables to recover are those that the model finds and votes right in each recording alone.
"""

from dataclasses import replace

import numpy as np
from held_out import model_and_test_fold
from scipy import ndimage

from birdseg.errors import plain_messages
from birdseg.evaluation.segments import jaccard_matrix
from birdseg.models.model import Model
from birdseg.text_tables import markdown_table

MIXTURES = 300
LEAST_IOU = 0.3


@plain_messages()
def main() -> None:
    (model, test), random = model_and_test_fold(__doc__), np.random.default_rng(0)
    judges = {
        title: replace(model, thresholds=replace(model.thresholds, species=0, second_voice=voice))
        for title, voice in (("Majority vote", None), ("Divided", model.thresholds.second_voice))
    }
    solos = []
    for recording in test:
        if recording.species and len(recording.species) == 1:
            samples = np.concatenate(list(recording.audio().stream(model.front_end.sample_rate)))
            samples /= np.sqrt(np.median(model.front_end.power_and_noise(samples)[1]))
            (name,) = recording.species
            solos.append((name, samples, numbered(judges["Majority vote"], samples, [name])[0]))

    recovered: dict[str, list[tuple[bool, bool]]] = {title: [] for title in judges}
    for _ in range(MIXTURES):
        chosen = [solos[at] for at in random.choice(len(solos), 2, replace=False)]
        names, sounds, maps = zip(*chosen, strict=True)
        length = min(map(len, sounds))
        first, second = (m[:, : model.front_end.grid.frames_in(length)] for m in maps)
        touching = jaccard_matrix(ndimage.maximum_filter(first, 3), second)
        if names[0] == names[1] or not touching.nnz:
            continue
        for title, judge in judges.items():
            found = numbered(judge, sounds[0][:length] + sounds[1][:length], names)
            one, other = map(well_outlined, (first, second), found)
            pairs = zip(touching.row.tolist(), touching.col.tolist(), strict=True)
            recovered[title] += [(a in one, b in other) for a, b in pairs]
    rows = [["Rule", "Touching pairs", "Both come out", "Just one", "Neither"]]
    for title, outcomes in recovered.items():
        shares = np.bincount(np.sum(outcomes, axis=1), minlength=3)[::-1] / len(outcomes)
        rows.append([title, str(len(outcomes)), *(f"{share:.0%}" for share in shares)])
    print(markdown_table(rows))


def numbered(model: Model, samples: np.ndarray, names: list[str] | tuple[str, ...]) -> np.ndarray:
    """For each of the species, a map that numbers its syllables from 1."""
    result = model.segment((samples, model.front_end.sample_rate), species="all")
    maps = np.zeros((len(names), *result.labels.shape), np.int32)
    for syllable in result.syllables:
        if syllable.species in names:
            syllable.paint(maps[names.index(syllable.species)], syllable.id)
    return maps


def well_outlined(alone: np.ndarray, mixed: np.ndarray) -> set[int]:
    overlaps = jaccard_matrix(alone, mixed)
    return set(overlaps.row[overlaps.data >= LEAST_IOU].tolist())


if __name__ == "__main__":
    main()
