import csv
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import torch
from conftest import REPO, noise_with_tones
from omegaconf import OmegaConf
from PIL import Image
from scipy import ndimage, stats

from birdseg import BirdsegError
from birdseg.annotations import IGNORED, NOT_BIRD, UNKNOWN, Event
from birdseg.annotations.nips4b import read_intervals
from birdseg.data import examples as examples_module
from birdseg.data import hja_masks, nips4bplus, synthetic
from birdseg.data.catalogue import load_dataset
from birdseg.data.crops import Batch, Crops, CropSettings, Sound
from birdseg.data.dataset import Recording
from birdseg.data.examples import Examples
from birdseg.data.mixing import overlay
from birdseg.data.splits import cross_validated
from birdseg.data.targets import IGNORE, Target, mask_target
from birdseg.spectrogram import FrontEnd
from birdseg.training.augmenting import features_of

FAST = FrontEnd("fast", 24000, 512, 192, 2048, 128)
CLASS_LIST = """class number,class name,English_name,Scientific_name,type
1,Lularb_song,Woodlark,lullula arborea,bird
2,Lularb_call,Woodlark,Lullula arborea,bird
3,Cicorn_song,Grey Cicada,Cicada orni,insect
"""


@pytest.fixture
def nips_folder(tmp_path):
    (tmp_path / "train").mkdir()
    (tmp_path / "temporal_annotations_nips4b").mkdir()
    (tmp_path / "nips4b_birdchallenge_espece_list.csv").write_text(CLASS_LIST)
    texts = ["0.1,0.2,Lularb_song\n0.5,0.1,Cicorn_song\n", "", "0,1,Unknown\n0,1,Human\n", None]
    for number, text in enumerate(texts, 1):
        audio = tmp_path / f"train/nips4b_birds_trainfile00{number}.WAV"
        soundfile.write(audio, noise_with_tones(1, 44100, seed=number), 44100)
        if text is not None:
            (tmp_path / f"temporal_annotations_nips4b/annotation_train00{number}.csv").write_text(
                text
            )
    return tmp_path


def test_nips4bplus_layout(nips_folder):
    dataset = nips4bplus.load(nips_folder, [[1], [2]], 0, [], 0.1)
    assert dataset.classes == ("Lullula arborea",)
    (test,) = dataset.split.test
    assert [event.label for event in test.events] == ["Lullula arborea", NOT_BIRD]
    rest = sorted(dataset.split.train + dataset.split.validation, key=lambda r: r.name)
    # The fourth recording has no annotation file, so it is not taken for a silent one.
    assert [[event.label for event in r.events] for r in rest] == [[], [UNKNOWN, NOT_BIRD]]


def test_an_unreadable_recording_is_named(nips_folder):
    (nips_folder / "train/nips4b_birds_trainfile002.WAV").write_bytes(b"RIFF nonsense")
    with pytest.raises(BirdsegError, match=r"trainfile002\.WAV: not readable as audio"):
        nips4bplus.load(nips_folder, [[1]], 0, [], 0.1)


@pytest.mark.parametrize(
    "text",
    [
        "0.5,0.25,Song",
        "\ufeff0.5,0.25,SONG\r\n,,\r\n",
        "\n0,5;0,25;song\n",
        '"0.5"\t"0.25"\t" Song "\t\n',
        "My labels\nstart,duration,class\n0.5, 0.25, Song\n",
    ],
)
def test_intervals_as_people_save_them(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, encoding="utf-8", newline="")
    assert read_intervals(tmp_path / "a.csv", {"song": "Lark"}) == (Event(0.5, 0.75, "Lark"),)


@pytest.mark.parametrize("row", ["1,nan,Song", "1,-1,Song", "1,1,Sogn", "1,Song", "x,1,Song"])
def test_a_bad_interval_is_named_with_its_line(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"0,1,Song\n{row}\n")
    with pytest.raises(BirdsegError, match=r"a\.csv, line 2"):
        read_intervals(tmp_path / "a.csv", {"song": "Lark"})


def test_a_mask_of_the_wrong_size_is_refused(tmp_path):
    for name in "audio", "masks":
        (tmp_path / name).mkdir()
    soundfile.write(tmp_path / "audio/a.wav", noise_with_tones(15, 16000), 16000)
    Image.new("L", (1246, 256)).save(tmp_path / "masks/a.bmp")
    with pytest.raises(BirdsegError, match=r"a\.bmp: the mask is 1246 x 256.*needs 936 x 256"):
        hja_masks.load(tmp_path, 3, 0.2)


def test_folds_test_each_recording_once_and_never_train_on_it_or_a_copy():
    recordings = [Recording(str(n), "", 1, fingerprint=str(n % 10)) for n in range(11)]
    folds = cross_validated((), recordings, 4, 0.2).folds
    assert Counter(r for fold in folds for r in fold.test) == Counter(recordings)
    for fold in folds:
        parts = [{r.fingerprint for r in part} for part in (fold.train, fold.validation, fold.test)]
        assert all(parts) and sum(map(len, parts)) == len(set.union(*parts)) == 10


def test_intervals_become_the_sound_inside_them():
    tones = [
        (0.5, 0.7, 3000),
        (1.5, 1.7, 3000),
        (2.5, 2.7, 3000),
        (3.5, 3.7, 3000),
        (4.5, 4.7, 3000),
    ]
    events = [
        (0.4, 0.8, "b"),
        (1.4, 1.8, "a"),
        (1.4, 1.8, "b"),
        (2.4, 2.8, IGNORED),
        (3.4, 3.8, NOT_BIRD),
    ]
    recording = Recording.read("", (noise_with_tones(5, 24000, tones), 24000))
    recording = replace(recording, events=tuple(Event(*event) for event in events))
    target = Examples(FAST, ("a", "b")).at(recording, 0).target
    at_tones = 64, FAST.grid.frame_at(np.array([0.6, 1.6, 2.6, 3.6, 4.6]))
    assert target.bird[at_tones].tolist() == [1, 1, IGNORE, 0, 0]
    assert target.species[at_tones].tolist() == [1, IGNORE, IGNORE, IGNORE, IGNORE]
    assert not (target.bird[:58] == 1).any() and not (target.bird[70:] == 1).any()


def test_synthetic_masks_lie_on_the_sound_and_species_overlap():
    scenes = synthetic.load(12, 1, 1, 3, seed=0).split.train
    overlapping = 0
    for scene in scenes:
        target = mask_target(scene.mask, list(synthetic.SPECIES))
        shown = {list(synthetic.SPECIES)[index] for index in np.unique(target.species)[1:]}
        assert shown == scene.species
        if shown:
            power = FAST.power_over_noise(scene.source[0])
            assert np.median(power[target.bird == 1]) > 8 * np.median(power[target.bird == 0])
        overlapping += ((target.bird == 1) & (target.species == IGNORE)).any()
    assert overlapping >= 3


def test_a_subset_of_classes_ignores_the_others():
    dataset = synthetic.load(6, 1, 1, 2, seed=0)
    subset = dataset.keeping(["Trill"])
    assert subset.classes == ("trill",)
    for whole, kept in zip(dataset.split.train, subset.split.train, strict=True):
        before, after = mask_target(whole.mask, dataset.classes), mask_target(kept.mask, ["trill"])
        trill = before.species == dataset.classes.index("trill")
        assert ((after.species == 0) == trill).all()
        assert ((after.bird == IGNORE) == ((before.species != IGNORE) & ~trill)).all()
        assert kept.species == whole.species & {"trill"}


def test_augmented_crops_keep_their_targets_aligned_whatever_the_cache_holds(monkeypatch):
    dataset = synthetic.load(4, 1, 1, 5, seed=1)
    front_end = replace(FAST, window_frames=256)
    settings = CropSettings(8, 96, 0.9, 0.5, 0.5, 0.2, 0.1, 0.3, 3, 0.2)
    crops = Crops(dataset.split.train, Examples(front_end, dataset.classes), settings, seed=0)
    sound, bird, species, _ = batch = crops[5]
    features = features_of(batch, front_end).numpy()
    assert np.median(features[bird == 1]) > 2 > 0.5 > np.median(features[bird == 0])
    assert (bird[np.isin(species, range(5))] == 1).all()
    crops = Crops(dataset.split.train, Examples(front_end, dataset.classes), settings, seed=0)
    monkeypatch.setattr(examples_module, "CACHE_PIXELS", 1)
    assert (crops[4].sound.power != sound.power).any()
    assert all(map(np.array_equal, crops[5].sound, sound))


def test_blended_noise_is_still_noise():
    torch.manual_seed(0)
    power = np.random.default_rng(0).standard_exponential((4, 100, 200), np.float32)
    shares, tops = np.float32([0.3, 0.3, 1]), np.array([100, 100, 60])
    sound = Sound(power[:3], np.array([1]), power[3:], shares, tops)
    faded, mixed, cut = features_of(Batch(sound, *[None] * 3), FAST).exp().numpy() - 0.5
    for blended in faded, mixed:
        assert stats.kstest(blended.ravel(), "expon").pvalue > 0.01
    assert np.corrcoef(mixed.ravel(), power[3].ravel())[0, 1] == pytest.approx(0.7, abs=0.03)
    np.testing.assert_allclose(cut, power[2] * (np.arange(100) < 60)[:, None], atol=1e-5)


def test_overlaid_targets():
    first = Target(np.array([0, 1, 1, 1, IGNORE, IGNORE]), np.array([-1, 2, 2, 2, -1, -1]))
    second = Target(np.array([0, 0, 1, 1, 0, 1]), np.array([-1, -1, 2, 3, -1, 3]))
    both = overlay(first, second)
    assert both.bird.tolist() == [0, 1, 1, 1, IGNORE, 1]
    assert both.species.tolist() == [IGNORE, 2, 2, IGNORE, IGNORE, 3]


def configured(name, root):
    return load_dataset(
        OmegaConf.merge(OmegaConf.load(REPO / f"configs/data/{name}.yaml"), {"root": str(root)})
    )


def test_real_nips4bplus(real_data):
    dataset = configured("nips4bplus", real_data / "nips4bplus")
    recordings = dataset.split.train + dataset.split.validation + dataset.split.test
    assert (len(dataset.classes), len(recordings)) == (51, 540)
    assert sum(len(recording.events) for recording in recordings) == 4578
    with open(real_data / "nips4bplus/folds.csv") as file:
        fold_0 = {row["file"] for row in csv.DictReader(file) if row["fold"] == "0"}
    assert {recording.name for recording in dataset.split.test} == fold_0
    assert set().union(*(r.species for r in dataset.split.train)) == set(dataset.classes)


def test_real_masks_are_the_right_way_up(real_data):
    recordings = configured("hja_masks", real_data / "hja-masks").split.test
    assert sum(ndimage.label(r.mask.pixels)[1] for r in recordings) == 64
    examples = [Examples(FAST, ()).at(recording, 0) for recording in recordings]
    power = np.hstack([example.power_over_noise for example in examples])
    bird = np.hstack([example.target.bird for example in examples])
    assert np.median(power[bird == 1]) > 2 * np.median(power[bird == 0])
