import numpy as np
import pytest
import soundfile
from conftest import birdseg, table
from scipy import signal

from birdseg import BirdsegError, bundled, load
from birdseg.data.catalogue import load_dataset
from birdseg.data.synthetic import soundscape
from birdseg.hydra_programs import composed


@pytest.fixture(scope="module")
def model():
    return load()


def test_it_is_small_and_the_card_lists_its_species(model):
    assert bundled.PATH.stat().st_size <= 5_000_000 and len(model.classes) == 51
    card = (bundled.PATH.parents[2] / "docs/model-card.md").read_text(encoding="utf-8")
    assert [name for name in model.classes if name not in card] == []
    assert set(bundled.SYNONYMS.values()) <= set(model.classes)


@pytest.mark.parametrize("rate", [8000, 22050, 48000, 192000])
@pytest.mark.parametrize("kind", ["silence", "white", "brown", "hum", "one bit"])
def test_it_finds_nothing_in_silence_or_steady_noise(model, kind, rate):
    white = np.random.default_rng(0).standard_normal(20 * rate)
    samples = {
        "silence": 0 * white,
        "white": 0.05 * white,
        "brown": 0.005 * signal.lfilter([1], [1, -0.99], white),
        "hum": 0.002 * white + 0.2 * signal.square(2 * np.pi * 50 * np.arange(len(white)) / rate),
        "one bit": np.rint(0.5 * white) / 2**15,
    }[kind]
    assert model.segment((samples, rate), species="all").syllables == []


@pytest.mark.parametrize("rate", [16000, 44100, 96000])
def test_it_outlines_birds_that_it_never_heard_at_any_rate(model, rate):
    scene = soundscape("scene", 10, np.random.default_rng(3), rain=False)
    found = model.segment((signal.resample_poly(scene.source[0], rate, 24000), rate)).labels > 0
    painted = scene.mask.pixels[:160, : found.shape[1]] > 0
    assert found[:160][painted].mean() > 0.8 and found[:160][~painted].mean() < 0.15


def test_it_names_species_only_when_told_that_they_may_occur(scene_wav, tmp_path, capsys):
    out = tmp_path / "out"

    def names():
        return {row["species"] for row in table(out / "syllables.csv")}

    assert birdseg("predict", scene_wav, "--out", out, "--threshold", 0) == 0
    assert "France and Spain" in capsys.readouterr().out
    assert names() == {"unknown"} and table(out / "recordings.csv")[0]["species"] == ""
    birdseg("tables", out, "--species", "all")
    one = min(names() - {"unknown"})
    (tmp_path / "list.txt").write_text(f"{one}\nCurruca undata\n")
    birdseg("tables", out, "--species", tmp_path / "list.txt")
    assert set(table(out / "scores.csv")[0]) == {"file", one, "Sylvia undata"}
    assert one in names() <= {one, "Sylvia undata", "unknown"}


def test_python_is_as_careful(model, scene_wav):
    samples = soundfile.read(scene_wav)
    result = model.segment(samples, precision=0)
    assert {s.species for s in result.syllables} == {"unknown"}
    assert (result.species, result.scores, set(result.labels.flat)) == ([], {}, {0, 52})
    assert model.segment(samples, species="all", precision=0).species
    assert list(model.segment(samples, species=["parus_major", "Emu"]).scores) == ["Parus major"]
    with pytest.raises(BirdsegError, match="none of the species"):
        model.segment(samples, species=["Emu"])


def test_a_model_fine_tuned_from_it_names_its_own_species(tmp_path):
    scenes = "data.train=2", "data.validation=1", "data.test=1", "data.duration_s=2"
    quick = "trainer.max_steps=1", "trainer.validations=0", "model.crops.batch_size=2"
    birdseg("train", "model.start_from=bundled", *scenes, *quick, f"run_dir={tmp_path}")
    tuned = load(tmp_path / "model.pt")
    assert (tuned.region, tuned.classes[0]) == ("", "downsweep")


def test_it_heard_every_recording_and_its_twin_none_of_the_tests(model, real_data):
    settings = "experiment=bundled", f"data.root={real_data}", "data.test_fold=0"
    twin = load_dataset(composed(settings).data).split
    heard, tested = (
        {r.fingerprint for r in part} for part in (twin.train + twin.validation, twin.test)
    )
    assert len(tested) == 108 + 2 and heard.isdisjoint(tested)
    real = {r.fingerprint for r in twin.train if not r.name.startswith("clutter")}
    assert real | tested <= model.seen
