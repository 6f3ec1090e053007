"""Results of tones whose answers are known, stored as predict would, but in this process."""

from pathlib import Path

import numpy as np
import soundfile
from conftest import loudness_model, noise_with_tones

from birdseg.data.synthetic import soundscape
from birdseg.prediction.analysis import analysed, description
from birdseg.prediction.inputs import find_inputs
from birdseg.prediction.resuming import still_to_analyse
from birdseg.prediction.store import Outcome, Packed, open_store

RATE = 16000
LOW, HIGH = 2000, 7000


def record(path, duration_s=1, tones=(), comment="", seed=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        if comment:
            file.comment = comment
        file.write(noise_with_tones(duration_s, RATE, tones, seed))


def write_season(folder, lengths_s):
    """Files of song, numbered from 0. Number 7 is not audio."""
    samples, rate = soundscape("", 10, np.random.default_rng(0)).source
    for number, length_s in enumerate(lengths_s):
        sound = np.resize(samples[number * 99 :], rate * length_s)
        soundfile.write(folder / f"{number}.wav", sound, rate)
    (folder / "7.wav").write_bytes(b"not audio")


def analyse(*paths):
    """Into the folder "out". Returns the names of the files that needed it."""
    model, out = loudness_model(), Path("out")
    out.mkdir(exist_ok=True)
    with open_store(out) as store:
        store.keep_setting("analysis", {"model": description(model, out), "channel": None})
        waiting = still_to_analyse(store, find_inputs(list(map(Path, paths))))
        for item in waiting:
            recording = store.begin()
            for message in analysed(model, [item.source], None, 1):
                if isinstance(message, Packed):
                    store.add(recording, message)
                elif isinstance(message, Outcome):
                    store.finish(recording, item, message)
    return [item.name for item in waiting]
