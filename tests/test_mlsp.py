"""The MLSP layout and the paper's two protocols, on synthetic scenes."""

import shutil

import numpy as np
import pytest
import soundfile
from conftest import SMALL_NETWORK, birdseg, evaluated, refusal
from PIL import Image, ImageColor

from birdseg import BirdsegError, load
from birdseg.annotations.painted import read_palette_mask
from birdseg.data import mlsp
from birdseg.data.synthetic import LABELS, SPECIES, soundscape
from birdseg.data.targets import mask_target

COLOURS = "#ff8000", "#00ff00", "#ff00ff", "#00ffff", "#ffff00", "#ff0000", "#0000ff"


def write_download(root, count, species=tuple(SPECIES), seed=0, masks="segmentation_examples"):
    """Returns each recording's true mask on the download's grid."""
    essential, pictures = root / "essential_data", root / "supplemental_data" / masks
    (essential / "src_wavs").mkdir(parents=True)
    pictures.mkdir(parents=True)
    colours = COLOURS if masks == "species_masks" else ("red",) * 6 + ("blue",)
    tables = {
        "species_list": [
            "class_id,code,species",
            *(f"{n},{s[:4].upper()},{s}" for n, s in enumerate(species)),
        ],
        "rec_id2filename": ["rec_id,filename", *(f"{n},PC{n}" for n in range(count))],
        "CVfolds_2": ["rec_id,fold", *(f"{n},{int(n % 3 == 0)}" for n in range(count))],
        "bag_labels": ["bag_id,[labels]"],
    }
    truths = []
    for number in range(count):
        random = np.random.default_rng([seed, number])
        scene = soundscape("", 2, random, rain=True)
        soundfile.write(essential / f"src_wavs/PC{number}.wav", *scene.source)
        present = [str(at) for at, name in enumerate(species) if name in scene.species]
        tables["bag_labels"].append(",".join([str(number), *present]))
        frames = range(mlsp.MASK_GRID.frames_lasting(2))
        truths.append(truth := scene.mask.grid.resample(scene.mask.pixels, mlsp.MASK_GRID, frames))
        picture = random.integers(0, 256, (*truth.shape, 1), np.uint8).repeat(3, axis=2)
        for value, colour in enumerate(colours, 1):
            picture[truth == value] = ImageColor.getrgb(colour)
        Image.fromarray(picture[::-1]).save(pictures / f"PC{number}.bmp")
    for name, lines in tables.items():
        (essential / f"{name}.txt").write_text("\n".join(lines))
    (pictures / "palette.csv").write_text(
        "\n".join(["label,colour", *map(",".join, zip(LABELS, COLOURS, strict=True))])
    )
    return truths


def test_red_is_bird_and_blue_is_background_with_0_hz_at_the_bottom(tmp_path):
    truths = write_download(tmp_path, 6)
    split = mlsp.load(str(tmp_path), "challenge", 0, None, 0.2).split
    assert [recording.name for recording in split.test] == ["PC0", "PC3"]
    for recording, truth in zip(split.test, truths[::3], strict=True):
        assert np.array_equal(mask_target(recording.mask, ()).bird, (truth > 0) & (truth < 7))
        assert np.array_equal(recording.mask.pixels == 2, truth == 7)


def test_some_masks_against_the_rest(tmp_path):
    write_download(tmp_path / "data", 8)
    data = "experiment=mlsp_segmentation", f"data.root={tmp_path}/data", f"run_dir={tmp_path}/run"
    assert "has 8 painted recordings" in refusal("train", *data)
    birdseg("train", *data, "data.train_masks=5", "model=neal", "model.forest.trees=5")
    metrics = evaluated(tmp_path / "run")
    assert (len(load(tmp_path / "run/model.pt").seen), metrics["recordings"]) == (5, 3)
    assert metrics["tpr"] > 10 * metrics["fpr"] > 0


def test_training_on_one_set_and_testing_on_another(tmp_path):
    truths = write_download(tmp_path / "a", 6, masks="species_masks")
    write_download(tmp_path / "b", 4, species=("whistle", "owl", "trill"), seed=1)
    dataset = mlsp.load(str(tmp_path / "a"), "transfer", 0, str(tmp_path / "b"), 0.2)
    assert dataset.classes == ("whistle", "trill")
    for recording in dataset.split.train:
        truth, target = (
            truths[int(recording.name[2:])],
            mask_target(recording.mask, dataset.classes),
        )
        assert np.array_equal(target.bird == -1, np.isin(truth, (1, 2, 4)))
        assert np.array_equal(target.species == 1, truth == 3)

    data = "experiment=mlsp_to_hja", f"data.root={tmp_path}/a", f"run_dir={tmp_path}/run"
    assert "data.test_root must be given" in refusal("train", *data)
    birdseg("train", *data, f"data.test_root={tmp_path}/b", *SMALL_NETWORK, "trainer.max_steps=2")
    metrics = evaluated(tmp_path / "run")
    assert metrics["recordings"] == 4 and list(metrics["species"]) == ["whistle", "trill"]


def test_a_soft_brushs_fringe_is_ignored_and_a_strange_colour_is_refused(tmp_path):
    picture, path = np.zeros((256, 121, 3), np.uint8), tmp_path / "mask.png"
    picture[9:21, 9:21], picture[10:20, 10:20] = (128, 0, 0), (255, 0, 0)
    Image.fromarray(picture).save(path)
    bird = mask_target(read_palette_mask(path, mlsp.MASK_GRID, 1, {(255, 0, 0): "a"}), ()).bird
    assert ((bird == 1).sum(), (bird == -1).sum()) == (100, 44)
    with pytest.raises(BirdsegError, match="#800000 is not in the palette"):
        read_palette_mask(path, mlsp.MASK_GRID, 1, {(0, 255, 0): "a"})


def test_the_real_label_files(real_data, tmp_path, capsys):
    download = mlsp._read(real_data / "mlsp-2013")
    assert len(download.species) == 19 and len(download.recordings) == 3
    assert "642 have no audio" in capsys.readouterr().out
    ignore = shutil.ignore_patterns("bag_labels.txt")
    hidden = mlsp._read(shutil.copytree(real_data / "mlsp-2013", tmp_path / "data", ignore=ignore))
    assert len(hidden.recordings) < 3
    for number, recording in hidden.recordings.items():
        assert recording.species == download.recordings[number].species
