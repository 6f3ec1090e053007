"""`data=folder` and `birdseg inspect`, on folders as people keep them."""

import itertools
import json
import unicodedata

import numpy as np
import pytest
import soundfile
from conftest import SMALL_NETWORK, birdseg, evaluated, noise_with_tones, refusal, write_hja_masks
from PIL import Image

from birdseg import BirdsegError, load
from birdseg.annotations import IGNORED, NOT_BIRD, UNKNOWN
from birdseg.data.catalogue import load_dataset
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.splits import held_out
from birdseg.data.synthetic import soundscape
from birdseg.hydra_programs import composed

RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"
    "Low Freq (Hz)\tHigh Freq (Hz)\tSpecies\n"
)
SEEDS = itertools.count()


def write(root, files):
    """A name alone, or with None, is two seconds of audio with a tone."""
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files)).items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            soundfile.write(path, noise_with_tones(2, 16000, [(0.5, 1, 3000)], next(SEEDS)), 16000)
        else:
            path.write_text(text, encoding="utf-8")


def label(name):
    return f"0.5\t1\t{name}\n"


def dataset(root, *settings):
    return load_dataset(composed(["data=folder", f"data.root={root}", *settings]).data)


def labels(root, *settings):
    recordings = dataset(root, *settings).recordings
    return {r.name: [e.label for e in r.events or ()] + sorted(r.tags or ()) for r in recordings}


@pytest.fixture
def inspected(capsys):
    def inspected(root, *settings):
        capsys.readouterr()
        status = birdseg("inspect", root, "--json", *settings)
        report = json.loads(capsys.readouterr().out)
        assert status == any(problem["stops_training"] for problem in report["problems"])
        return report

    return inspected


def test_annotations_find_their_audio(tmp_path):
    write(
        tmp_path,
        [
            "n/0600.WAV",
            "s/0600.wav",
            "audio/x/b.1.flac",
            "audio/y/b.1.flac",
            "audio/c.wav",
            "audio/d.wav",
        ],
    )
    write(tmp_path, [unicodedata.normalize("NFD", "audio/Doñana.wav")])
    table = "file,label\nD:\\old\\y\\B.1.wav,four\ndoñana,five\n"
    write(
        tmp_path, {"n/0600.Table.1.selections.txt": label("one"), "s/0600_labels.TXT": label("two")}
    )
    write(tmp_path, {"raven/x/b.1.txt": label("three"), "tags.csv": table, "raven/c.txt": RAVEN})
    assert {
        unicodedata.normalize("NFC", name): found for name, found in labels(tmp_path).items()
    } == {
        "n/0600.WAV": ["one"],
        "s/0600.wav": ["two"],
        "audio/x/b.1.flac": ["three"],
        "audio/y/b.1.flac": ["four"],
        "audio/Doñana.wav": ["five"],
        "audio/c.wav": [],
    }


@pytest.mark.parametrize("twins", [("a.wav", "a.flac"), ("x/a.wav", "y/a.wav")])
def test_two_possible_matches_are_both_named(tmp_path, twins):
    write(tmp_path, {**dict.fromkeys(twins), "a.txt": label("wren")})
    with pytest.raises(BirdsegError) as error:
        dataset(tmp_path)
    assert all(str(tmp_path / name) in str(error.value) for name in (*twins, "a.txt"))


def test_one_sites_labels_never_go_to_another_sites_recording(tmp_path, inspected):
    write(tmp_path, {"n/0600.wav": None, "s/0700.wav": None, "s/0600.txt": label("wren")})
    report = inspected(tmp_path)
    assert report["annotations"] == 0 and "no recording has" in report["problems"][0]["message"]


def test_labels_are_merged_renamed_ignored_and_made_unknown(tmp_path):
    typed = (
        "Parus major",
        " parus  MAJOR",
        "Parus_major",
        "Parus major",
        "GRTI",
        "mésange (?)",
        "frog",
        "x",
        "?",
        "Rain",
    )
    write(
        tmp_path,
        {"a.wav": None, "a.txt": "".join(f"{n / 10}\t1\t{t}\n" for n, t in enumerate(typed))},
    )
    rules = (
        "data.rename=[grti=parus major]",
        "data.unknown=[Mésange (?)]",
        "data.not_birds=[frog]",
        "data.ignore=[X]",
    )
    assert labels(tmp_path, *rules)["a.wav"] == ["parus major"] * 5 + [
        UNKNOWN,
        NOT_BIRD,
        IGNORED,
        UNKNOWN,
        NOT_BIRD,
    ]
    assert dataset(tmp_path).classes == ("GRTI", "Parus major", "frog", "mésange (?)", "x")
    assert "Wren" in dataset(tmp_path, "data.rename=[unknown=Wren]").classes
    with pytest.raises(BirdsegError, match="labelled 'frogg'; did you mean frog"):
        dataset(tmp_path, "data.ignore=[frogg]")


def test_inspect_gives_each_problem_its_file_and_line(tmp_path, inspected, capsys):
    boxes = (
        (0.5, 1, 900, 4000),
        (5, 6, 900, 4000),
        (1, 3, 900, 4000),
        (1, 1, 900, 4000),
        (0, 1, 9000, 9900),
    )
    rows = ["\t".join(map(str, (n, "S", 1, *box, "Pica pica\n"))) for n, box in enumerate(boxes)]
    write(tmp_path, ["a.wav", "b.wav", "c.wav"])
    write(
        tmp_path,
        {"a.txt": RAVEN + "".join(rows), "b.txt": label("Pica picca"), "z.txt": label("x")},
    )
    report = inspected(tmp_path)
    assert (report["recordings"], report["annotated_recordings"], report["annotations"]) == (
        3,
        2,
        4,
    )
    assert report["labels"] == {"Pica pica": 3, "Pica picca": 1} and report["unannotated"] == [
        "c.wav"
    ]
    assert report["kinds"] == {"box": 2, "point": 1, "interval": 1}
    problems = {(p["file"][-5:], p["line"]): p["message"] for p in report["problems"]}
    expected = {3: "outside", 4: "past the end", 5: "no length", 6: "above the 8000 Hz"}
    assert len(problems) == 6 and all(text in problems["a.txt", n] for n, text in expected.items())
    assert "typo for 'Pica pica'" in problems["b.txt", 1] and ("z.txt", None) in problems
    dataset(tmp_path)
    assert "a.txt, line 3: this box" in capsys.readouterr().out

    write(tmp_path, {"b.txt": "1\t0\tx"})
    assert [p["line"] for p in inspected(tmp_path)["problems"] if p["stops_training"]] == [1]
    assert "b.txt, line 1" in refusal(
        "train", "data=folder", f"data.root={tmp_path}", f"run_dir={tmp_path}/r"
    )


def test_a_folder_for_each_species_mixes_with_tables(tmp_path):
    write(tmp_path, ["Parus_major/1.wav", "Wren/1.wav", "No birds/1.wav", "site3/1.wav"])
    assert labels(tmp_path) == {
        "Parus_major/1.wav": ["Parus_major"],
        "Wren/1.wav": ["Wren"],
        "No birds/1.wav": [],
    }
    write(tmp_path, {"site3/1.txt": label("wren"), "species/Jay/1.wav": None})
    assert set(labels(tmp_path)) == {
        "Wren/1.wav",
        "No birds/1.wav",
        "site3/1.wav",
        "species/Jay/1.wav",
    }
    assert set(labels(tmp_path, "data.subfolders=sites")) == {"site3/1.wav"}


def test_no_birds_is_only_what_someone_said(tmp_path):
    write(tmp_path, ["a.wav", "b.wav", "c.wav", "d.wav"])
    write(tmp_path, {"tags.csv": "file,species\na,No birds\nb,\n", "c.txt": RAVEN})
    coverages = {r.name: r.coverage for r in dataset(tmp_path).recordings}
    assert coverages == {"a.wav": Coverage.ALL_BIRDS, "c.wav": Coverage.STUDIED}
    write(tmp_path, {"a.txt": label("Wren")})
    with pytest.raises(BirdsegError, match="no birds, but also with Wren"):
        dataset(tmp_path)


def test_the_marked_channel_is_the_one_that_is_read(tmp_path):
    stereo = np.column_stack([noise_with_tones(1, 16000, seed=seed) for seed in (1, 2)])
    soundfile.write(tmp_path / "a.wav", stereo, 16000, "FLOAT")
    write(tmp_path, {"a.txt": RAVEN + "1\tS\t2\t0\t1\t900\t4000\tWren\n"})
    (recording,) = dataset(tmp_path).recordings
    assert np.array_equal(next(recording.audio().blocks()), stereo[:, 1])


@pytest.mark.parametrize(
    ("name", "table", "said"),
    [
        ("audio/site{g}/2023050{n}_0600.wav", False, "taking each subfolder"),
        ("AM_2023050{g}_0{n}0000.wav", False, "by day"),
        ("2023050{n}_{g}.wav", True, "as the table gives"),
    ],
)
def test_a_site_or_day_is_never_split(tmp_path, capsys, name, table, said):
    groups = {name.format(g=g, n=n): g for g in range(1, 6) for n in range(1, 4)}
    tags = "".join(f"{file},{'Jay' if g == 1 else 'Wren'}\n" for file, g in groups.items())
    write(tmp_path, {**dict.fromkeys(groups), "tags.csv": "file,species\n" + tags})
    if table:
        write(
            tmp_path,
            {"sites.csv": "file;site\n" + "".join(f"{f};{g}\n" for f, g in groups.items())},
        )
    split = dataset(tmp_path).split
    parts = [{groups[r.name] for r in part} for part in (split.train, split.validation, split.test)]
    assert list(map(len, parts)) == [3, 1, 1] and len(set.union(*parts)) == 5 and 1 in parts[0]
    out = capsys.readouterr().out
    assert said in out and "No validation examples of: Jay." in out


@pytest.mark.parametrize("seed", range(30))
def test_holding_out_keeps_groups_whole_and_every_species_in_training(seed):
    random = np.random.default_rng(seed)
    recordings = [
        Recording(
            str(n),
            "",
            1,
            str(n),
            species=frozenset(random.choice(8, 2).tolist()),
            group=str(random.integers(6)),
        )
        for n in range(random.integers(1, 30))
    ]
    kept, held = held_out(recordings, 0.2, loss=0)
    assert len(kept) + len(held) == len(recordings) and kept
    assert {r.group for r in kept}.isdisjoint(r.group for r in held)
    assert set().union(*(r.species for r in kept)) == set().union(*(r.species for r in recordings))


@pytest.mark.parametrize("flipped", [False, True])
def test_masks_are_turned_to_fit_their_sound(tmp_path, flipped):
    write_hja_masks(tmp_path)
    for path in (tmp_path / "masks").iterdir():
        Image.fromarray(np.asarray(Image.open(path))[:: -1 if flipped else 1]).save(path)
    spectrogram = np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8)
    Image.fromarray(spectrogram).save(tmp_path / "audio/0.png")
    for recording in dataset(tmp_path).recordings:
        assert recording.mask.grid.hop == 256 and recording.mask.pixels[96, 20] == 1


def test_species_masks_take_their_labels_from_the_palette(tmp_path):
    write(tmp_path, {"a.wav": None, "palette.csv": "Label;Color\nWren;#00ff00\nignore;yellow\n"})
    picture = np.full((256, 246, 3), 90, np.uint8)
    picture[156:164, 60:125], picture[:9, :9] = (0, 255, 0), (255, 255, 0)
    Image.fromarray(picture).save(tmp_path / "a_mask.png")
    (recording,) = dataset(tmp_path).recordings
    assert recording.species == {"Wren"} and recording.mask.painted_labels() == ["Wren", IGNORED]


def test_drawings_and_predictions_are_never_read_back_as_annotations(tmp_path, inspected, trained):
    write(tmp_path, {"a.wav": None, "a.txt": label("Wren")})
    birdseg("inspect", tmp_path, "--draw", tmp_path / "drawn")
    assert Image.open(tmp_path / "drawn/a.wav.png").width > 1000
    birdseg(
        "predict", tmp_path / "a.wav", "--model", trained / "model.pt", "--out", tmp_path / "out"
    )
    assert inspected(tmp_path)["labels"] == {"Wren": 1}


def test_training_on_every_kind_of_label_at_once(tmp_path):
    root = tmp_path / "Doñana (1) #2, [a]"
    write_hja_masks(root)
    write(root, ["box.wav", "interval.wav", "tag.wav", "quiet.wav"])
    write(
        root,
        {"box.txt": RAVEN + "1\tS\t1\t0.4\t1.1\t2500\t3500\tWren\n", "interval.txt": label("Jay")},
    )
    write(root, {"tags.csv": "file,species\ntag,Wren;Jay\nquiet,no birds\n0,Jay\n"})
    birdseg(
        "train",
        "data=folder",
        f"data.root={root}",
        *SMALL_NETWORK,
        "trainer.max_steps=20",
        "trainer.validations=1",
        f"run_dir={tmp_path}/run",
    )
    assert load(tmp_path / "run/model.pt").classes == ("Jay", "Wren")
    assert evaluated(tmp_path / "run")["seen_in_training"] == 0
    write(
        tmp_path / "new",
        {"x/a.wav": None, "x/a.txt": label("Wren"), "y/a.wav": None, "y/a.txt": label("Jay")},
    )
    metrics = evaluated(tmp_path / "run", "data=folder", f"data.root={tmp_path}/new", "pictures=2")
    assert metrics["recordings"] == len(set(metrics["pictures"])) == 2
    assert "any_bird_event_recall" in metrics and "any_bird_event_precision" not in metrics


def test_tags_alone_teach_which_sound_is_which_species(tmp_path):
    rows = ["file,species"]
    for number in range(60):
        scene = soundscape("", 1.5, np.random.default_rng(number), rain=False)
        soundfile.write(tmp_path / f"{number}.wav", *scene.source)
        rows.append(f"{number},{';'.join(scene.species) or 'no birds'}")
    write(tmp_path, {"tags.csv": "\n".join(rows)})
    size = (
        "model.crops.batch_size=9",
        "model.crops.frames=64",
        "trainer.max_steps=250",
        "trainer.validations=0",
    )
    birdseg("train", "data=folder", f"data.root={tmp_path}", *size, f"run_dir={tmp_path}/run")
    metrics = evaluated(
        tmp_path / "run", "data=synthetic", "data.train=1", "data.test=10", "pictures=0"
    )
    assert metrics["macro_ap"] > 0.8 and metrics["tpr"] > 0.6 and metrics["fpr"] < 0.15
    assert metrics["mean_species_iou"] > 0.15


def test_the_real_folders(real_data, inspected):
    donana = inspected(real_data / "donana-boxes")
    assert (donana["recordings"], donana["annotations"], donana["labels"]["unknown"]) == (6, 71, 19)
    assert inspected(real_data / "formats/paired")["labels"]["unknown"] == 11
    assert inspected(real_data / "nips4bplus")["annotations"] == 4578
    assert "0 Hz at the top" in " ".join(inspected(real_data / "hja-masks")["statements"])
