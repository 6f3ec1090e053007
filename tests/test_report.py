import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import SMALL_NETWORK, birdseg, evaluated, refusal, table
from matplotlib.path import Path as Polygon
from playwright.sync_api import sync_playwright

from birdseg import load
from birdseg.annotations import Outline
from birdseg.annotations.review import read_review, write_review
from birdseg.data.examples import Examples
from birdseg.data.folder.settings import FolderSettings
from birdseg.data.folder.survey import survey_folder
from birdseg.data.synthetic import GRID, soundscape
from birdseg.grid import Grid
from birdseg.hydra_programs import composed
from birdseg.models.model_file import save_model
from birdseg.prediction.choices import Request, chosen
from birdseg.prediction.results import Results
from birdseg.prediction.store import open_results
from birdseg.report import tally
from birdseg.report.audit import Audit, in_turns
from birdseg.report.sampling import record, step_of, stratum_of, syllables_of
from birdseg.report.views import cards
from birdseg.settings import checked

MARKUP = "<img src=x onerror=alert(1)>'\"&amp;{{7*7}}"
LABEL = f"</script>{MARKUP} $x^$"
FILE = f"{MARKUP} #1?_20240501_060000.wav"


@pytest.fixture(scope="module")
def predicted(trained, tmp_path_factory):
    """Scenes and their results, with markup in a name and a label. The long one has 3 minutes."""
    folder, model = tmp_path_factory.mktemp("survey"), load(trained / "model.pt")
    save_model(replace(model, classes=(LABEL, *model.classes[1:])), folder / "renamed.pt")
    (folder / "site").mkdir()
    for name, seconds, seed in (FILE, 12, 3), ("long.wav", 130, 8):
        scene = soundscape("scene", seconds, np.random.default_rng(seed), rain=False)
        soundfile.write(folder / "site" / name, *scene.source)
    (folder / "site/<b>broken.wav").write_bytes(b"no sound")
    birdseg("predict", folder / "site", "--model", folder / "renamed.pt", "--out", folder / "out")
    return folder


@pytest.fixture
def out(predicted, tmp_path):
    return shutil.copytree(predicted / "out", tmp_path / "out")


@pytest.fixture
def page():
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        if os.environ.get("BIRDSEG_NEEDS_BROWSER"):
            pytest.fail("chromium is not on the PATH")
        pytest.skip("NO BROWSER: the report's pages were not tested. Install chromium.")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.set_default_timeout(15_000)
        faults = []
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on(
            "request", lambda r: r.url.startswith(("file:", "blob:", "data:")) or faults.append(r)
        )
        yield page
        assert faults == []


def surveyed(folder):
    settings = composed(["data=folder", f"data.root={folder}"]).data
    return survey_folder(checked(FolderSettings, settings, but=("name", "classes")))


def test_see_hear_correct_and_train(predicted, out, page, tmp_path):
    assert birdseg("report", out) == 0
    page.goto((out / "report/index.html").as_uri())
    for text in LABEL, FILE, "<b>broken.wav":
        assert text in page.inner_text("main")
    page.get_by_role("link", name=FILE).click()
    rows = [row for row in table(out / "syllables.csv") if row["file"].endswith(FILE)]
    shown = page.locator("path.syllable:visible")
    assert FILE in page.inner_text("h1") and shown.count() == len(rows)

    for name in {LABEL, "unknown"} & {row["species"] for row in rows}:
        page.get_by_role("checkbox", name=name).uncheck()
    page.locator("#least").fill("0.9")
    kept = [
        r for r in rows if r["species"] not in (LABEL, "unknown") and float(r["confidence"]) >= 0.9
    ]
    assert 4 <= shown.count() == len(kept) < len(rows)
    width = page.locator(".strip").bounding_box()["width"]
    page.locator("#zoom").fill("1")
    assert page.locator(".strip").bounding_box()["width"] > 3 * width

    page.evaluate("sound.onplaying = () => (window.began ??= sound.currentTime); 0")
    shown.first.dispatch_event("click")
    page.wait_for_function("window.began !== undefined && sound.paused")
    began_s, ended_s = page.evaluate("[began, sound.currentTime]")
    assert began_s == pytest.approx(float(kept[0]["start_s"]) - 0.1, abs=0.1)
    assert float(kept[0]["end_s"]) < ended_s < float(kept[0]["end_s"]) + 2
    page.keyboard.type("rnus")
    page.keyboard.type(f"new {MARKUP}\n")
    page.reload()
    assert page.inner_text("#decided") == "4 reviewed"
    assert page.locator("[data-verdict='not a bird']").count() == 1

    page.get_by_role("link", name="Review", exact=True).click()
    confidences = [float(c.get_attribute("data-confidence")) for c in page.locator(".card").all()]
    assert abs(confidences[0] - 0.5) < np.median(np.abs(np.array(confidences) - 0.5))
    page.keyboard.type("r")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Backspace")
    page.goto((out / "report/audit-0.html").as_uri())
    page.keyboard.type("u")
    data = shutil.copytree(predicted / "site", tmp_path / "data/site").parent
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    download.value.save_as(data / download.value.suggested_filename)

    assert sum(d.is_audit for d in read_review(data / "birdseg-review.json")) == 1
    (recording,) = surveyed(data).recordings
    events = sorted(recording.events, key=lambda event: (event.start_s, event.low_hz))
    assert [e.label for e in events] == [kept[0]["species"], "not a bird", f"new {MARKUP}"]
    assert events[2].start_s == pytest.approx(float(kept[3]["start_s"]), abs=1e-3)
    training = "data=folder", f"data.root={data}", "trainer.max_steps=2", *SMALL_NETWORK
    birdseg("train", *training, f"run_dir={tmp_path}/run")
    assert set(load(tmp_path / "run/model.pt").classes) == {kept[0]["species"], f"new {MARKUP}"}


def test_every_page_shows_its_pictures_and_markup_as_text(out, trained, page):
    birdseg("report", out)
    evaluated(trained, "pictures=2")
    for path in [*(out / "report").glob("*.html"), trained / "eval/report/index.html"]:
        page.goto(path.as_uri())
        assert page.locator("img[onerror], b:has-text('broken')").count() == 0
        links = page.eval_on_selector_all("a[href], img", "all => all.map(a => a.href || a.src)")
        for link in set(links):
            assert Path(link.removeprefix("file://").split("#")[0]).exists()
    assert page.locator("img").count() == 5 and "worst first" in page.inner_text("main")


def write_verdicts(out, path, verdict_of, count=1000, audit=True):
    """On the random samples. Returns the picks."""
    with open_results(out) as store:
        results = Results(store, chosen(store, Request()))
        orders = tally.Tally(results).sampler.random_orders()
        picks = [pick for order in orders.values() for pick in in_turns(order, count)]
        records = [
            record(results, pick.recording, syllable, pick.suggested)
            | {"verdict": verdict_of(pick), "decided_at": path.name, "audit": audit}
            for pick, syllable in zip(picks, syllables_of(results, picks), strict=True)
        ]
    write_review(path, GRID, records)
    return picks


def test_an_audit_gives_thresholds_that_tables_takes(out, tmp_path):
    write_verdicts(
        out, tmp_path / "a.json", lambda p: "right" if p.confidence >= 0.95 else "not a bird"
    )
    assert birdseg("report", out, "--review", tmp_path / "a.json", "--precision", 1) == 0
    birdseg("report", out, "--precision", 1)  # the review is remembered
    before = [row for row in table(out / "syllables.csv") if row["species"] != "unknown"]
    birdseg("tables", out, "--species", out / "report/thresholds.csv")
    named = [row for row in table(out / "syllables.csv") if row["species"] != "unknown"]
    assert named == [row for row in before if float(row["confidence"]) >= 0.95] != before


def test_a_verdict_on_another_syllable_of_the_same_number_is_not_counted(out, tmp_path, capsys):
    count = len(write_verdicts(out, tmp_path / "a.json", lambda _: "right", count=3))
    review = json.loads((tmp_path / "a.json").read_text())
    first, second, *_ = review["decisions"]
    review["decisions"].append(first | {"runs": second["runs"], "decided_at": "later"})
    (tmp_path / "a.json").write_text(json.dumps(review))
    birdseg("report", out, "--review", tmp_path / "a.json")
    assert f"{count} of {count + 1} saved verdicts" in capsys.readouterr().out


def test_reviewed_pixels_are_taught_and_other_syllables_ignored(predicted, out, tmp_path):
    data = shutil.copytree(predicted / "site", tmp_path / "data")
    write_verdicts(out, data / "1.json", lambda pick: "unsure", 2)
    write_verdicts(
        out, data / "2.json", lambda p: "right" if p.suggested == LABEL else "not a bird", 2
    )
    model, taught = load(predicted / "renamed.pt"), 0
    for recording in surveyed(data).recordings:
        parts = [
            (e.target, e.window.core_columns)
            for e in Examples(model.front_end, [LABEL]).of(recording)
        ]
        bird = np.hstack([target.bird[:, core] for target, core in parts])
        species = np.hstack([target.species[:, core] for target, core in parts])
        accepted, rejected = np.zeros((2, *bird.shape), bool)
        for event in recording.events:
            for row, first, stop in event.outline.runs:
                (accepted if event.label == LABEL else rejected)[row, first:stop] = True
        assert ((bird == 1) == accepted).all() and ((species == 0) == accepted).all()
        others = (model.segment(recording.source).labels > 0) & ~accepted & ~rejected
        assert (bird[rejected] == 0).all() and (bird[others] == -1).mean() > 0.99
        taught += accepted.sum()
    assert taught > 100

    soundfile.write(data / "long.wav", np.zeros(24000), 24000)
    assert "is not the file that was reviewed" in " ".join(map(str, surveyed(data).problems))


def test_an_outline_keeps_its_place_on_another_grid():
    outline = Outline(Grid(24000, 512, 192), tuple((row, 100, 150) for row in range(64, 96)))
    other = Grid(16000, 512, 256)
    rows, columns = np.nonzero(outline.on(other, range(30, 200)))
    assert other.frequencies()[[rows.min(), rows.max()]] == pytest.approx([2977, 4477], abs=32)
    assert other.times(200)[[30 + columns.min(), 30 + columns.max()]] == pytest.approx(
        [0.807, 1.207], abs=0.016
    )


def test_a_cards_outline_and_sound_are_its_syllables(out):
    with open_results(out) as store:
        results = Results(store, chosen(store, Request()))
        for card in cards(results, tally.Tally(results).sampler.least_certain(10)):
            around = card.excerpt
            pixels = np.zeros((around.rows, len(around.frames)), bool)
            card.syllable.paint(pixels, True, around.frames.start)
            centres, inside = np.argwhere(pixels | True)[:, ::-1] + 0.5, False
            for loop in card.outline[1:-1].split("zM"):
                corners = np.array([point.split(",") for point in loop.split()], float)
                inside ^= Polygon(corners).contains_points(centres)
            assert (inside.reshape(pixels.shape)[::-1] == pixels).all()
            assert around.write(out)
            clip = soundfile.read(out / f"{around.name}.flac")[0]
            first = round(around.start_s * 24000)
            source = soundfile.read(around.recording.stored.item.source, len(clip), first)[0]
            assert np.corrcoef(clip, source)[0, 1] > 0.99


@pytest.mark.parametrize("threshold", [0.2, 0.55])
def test_the_audits_interval_covers_the_true_precision(threshold):
    random, covered, errors = np.random.default_rng(0), [], []
    confidence = 0.2 + 0.8 * random.beta(1, 2.5, 5000)
    right, steps = random.random(5000) < confidence, step_of(confidence)
    truth, strata = right[confidence >= threshold].mean(), stratum_of(steps)
    for _ in range(300):
        heard = np.concatenate(
            [random.permutation(np.flatnonzero(strata == s))[:20] for s in range(5)]
        )
        audit = Audit(np.bincount(steps, minlength=100), steps[heard], right[heard], 0)
        if found := audit.precision(threshold):
            covered.append(found.low <= truth <= found.high)
            errors.append(found.estimate - truth)
    assert len(covered) > 250 and np.mean(covered) >= 0.94 and abs(np.mean(errors)) < 0.02


def test_syllables_that_the_reviewer_chose_do_not_count_in_an_audit(out, tmp_path):
    write_verdicts(out, tmp_path / "a.json", lambda pick: "right")
    decisions = {decision.key: decision for decision in read_review(tmp_path / "a.json")}
    with open_results(out) as store:
        sampler = tally.Tally(Results(store, chosen(store, Request()))).sampler
    orders = sampler.random_orders()[LABEL]
    longest = max(orders.values(), key=len)
    del decisions[longest[2].key]
    heard = len(Audit.of(sampler.population[0], orders, decisions).right)
    assert (
        heard == sum(map(len, orders.values())) - len(longest) + 2 < sampler.population[0].sum() - 1
    )


def test_verdicts_from_other_pages_set_no_thresholds(out):
    write_verdicts(out, out / "a.json", lambda pick: "not a bird", audit=False)
    assert birdseg("report", out) == 0 and not (out / "report/thresholds.csv").exists()


def test_a_cleared_verdict_undoes_a_saved_one(predicted, out, tmp_path):
    data = shutil.copytree(predicted / "site", tmp_path / "data")
    write_verdicts(out, data / "1.json", lambda pick: "right", 2)
    write_verdicts(
        out, data / "2.json", lambda p: "right" if p.suggested == LABEL else "cleared", 2
    )
    assert surveyed(data).counts == {(LABEL, "syllable"): 2}


@pytest.mark.parametrize(("name", "tags"), [("trill", 2), ("north", 0)])
def test_a_review_tells_species_folders_from_sites(predicted, out, tmp_path, name, tags):
    data = shutil.copytree(predicted / "site", tmp_path / "data" / name).parent
    (data / name / "<b>broken.wav").unlink()
    write_verdicts(out, data / "1.json", lambda pick: "right", 2)
    survey = surveyed(data)
    assert survey.counts[name, "tag"] == tags
    assert any("taken for sites" in problem.message for problem in survey.problems) == (not tags)


def test_a_large_report_draws_a_part_says_so_and_draws_any_recording_on_request(out, monkeypatch):
    monkeypatch.setattr(tally, "DRAWN_S", 60)
    birdseg("report", out, "--recording", "LONG.wav")
    assert len(list(out.glob("report/recording-*"))) >= 3
    (out / "report/notes.txt").write_text("mine")
    birdseg("report", out)
    assert len(list(out.glob("report/recording-*"))) == 1 and (out / "report/notes.txt").exists()
    assert "To stay small" in (out / "report/index.html").read_text(encoding="utf-8")
    assert "holds no recordings" in refusal("predict", out, "--out", out)


def test_a_report_of_moved_recordings_says_so(predict, scene_wav, capsys):
    predict(scene_wav)
    scene_wav.unlink()
    assert birdseg("report", "out") == 0 and "moved or changed" in capsys.readouterr().out


def test_bad_requests_get_one_message(out, tmp_path):
    assert "has no results.sqlite" in refusal("report", tmp_path)
    assert "no analysed recording" in refusal("report", out, "--recording", "other.wav")
    write_verdicts(out, path := tmp_path / "a.json", lambda pick: "right", 1)
    good = json.loads(path.read_text())
    for change in {"runs": [[0, 5, 2]]}, {"runs": [[0.5, 1, 2]]}, {"verdict": "so-so"}, {"runs": 3}:
        path.write_text(json.dumps(good | {"decisions": [good["decisions"][0] | change]}))
        assert "a.json: damaged" in refusal("report", out, "--review", path)
    (out / "report").mkdir()
    (out / "report/index.html").write_text("mine")
    assert "not a report's" in refusal("report", out)
