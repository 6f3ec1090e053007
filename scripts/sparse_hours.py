"""Does an hour with few birds list more wrong species than its minutes? On NIPS4Bplus's test fold.

Each minute is steady noise with one test clip in it, and every third clip has birds.
"""

from functools import partial

import numpy as np
from held_out import model_and_test_fold
from scipy.signal import ShortTimeFFT

from birdseg.annotations import NOT_SPECIES
from birdseg.data.dataset import Recording
from birdseg.errors import plain_messages
from birdseg.models.model import Model
from birdseg.text_tables import markdown_table

HOURS = 5


@plain_messages()
def main() -> None:
    (model, test), random = model_and_test_fold(__doc__), np.random.default_rng(0)
    pools = [r for r in test if r.species], [r for r in test if r.is_bird_free]
    rate, counts = model.front_end.sample_rate, []
    segment = partial(model.segment, maps_s=(0, 0), species="all")
    for _ in range(HOURS):
        clips = [(pool := pools[n % 3 > 0])[random.integers(len(pool))] for n in range(60)]
        minutes = [in_noise(clip, model, random) for clip in clips]
        truth = {name for clip in clips for name in clip.species or ()}
        hour = segment((np.concatenate(minutes), rate))
        lists = (
            set(hour.species),
            {name for m in minutes for name in segment((m, rate)).species},
            {syllable.species for syllable in hour.syllables} - NOT_SPECIES,
        )
        counts.append([(len(truth), len(each & truth), len(each - truth)) for each in lists])
    titles = "The hour as one file", "Its 60 minutes as files, pooled", "Every named syllable"
    rows = [[t, *map("{:.1f}".format, m)] for t, m in zip(titles, np.mean(counts, 0), strict=True)]
    print(markdown_table([["Species list", "Present", "Right", "Wrong"], *rows]))
    print("Wrong, hour by hour:", np.array(counts)[..., 2].T.tolist())


def in_noise(clip: Recording, model: Model, random: np.random.Generator) -> np.ndarray:
    """The clip's own noise is made as white and as loud as the minute's, so that no seam shows."""
    front_end, rate = model.front_end, model.front_end.sample_rate
    minute = random.standard_normal(60 * rate, np.float32)
    samples = np.concatenate(list(clip.audio().stream(rate)))
    own, wanted = (front_end.power_and_noise(each)[1] for each in (samples, minute[: 10 * rate]))
    transform = ShortTimeFFT(front_end.taper, front_end.fft_size // 4, rate)
    gain = np.append(np.sqrt(wanted / own), 0)[:, None]
    whitened = transform.istft(transform.stft(samples) * gain, k1=len(samples))
    minute[random.integers(len(minute) - len(samples)) :][: len(samples)] = whitened
    return minute


if __name__ == "__main__":
    main()
