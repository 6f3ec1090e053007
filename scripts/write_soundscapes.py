"""Write a few synthetic soundscapes as WAV files, to try `birdseg predict` on."""

import argparse
from pathlib import Path

import numpy as np
import soundfile

from birdseg.data.synthetic import soundscape


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(3):
        scene = soundscape(f"soundscape{number}", 10, np.random.default_rng(1000 + number))
        assert isinstance(scene.source, tuple)
        soundfile.write(folder / f"{scene.name}.wav", *scene.source)
        print(f"{scene.name}.wav holds: {', '.join(sorted(scene.species or ['no birds']))}")


if __name__ == "__main__":
    main()
