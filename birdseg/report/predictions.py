"""`birdseg report`: the pages about a results folder."""

import csv
import math
import os
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from birdseg.annotations import UNKNOWN
from birdseg.annotations.review import Decision, heading, is_review, latest, read_review
from birdseg.errors import BirdsegError
from birdseg.files import folded, replacing
from birdseg.output_names import REPORT_FOLDER
from birdseg.parallel import ordered_map
from birdseg.prediction.choices import Request, chosen
from birdseg.prediction.export_formats import as_label
from birdseg.prediction.results import Results
from birdseg.prediction.store import Store, open_results
from birdseg.report import plots
from birdseg.report.audit import Audit, in_turns, is_audited
from birdseg.report.media import Excerpt
from birdseg.report.sampling import Pick, decisions_on, recording_key
from birdseg.report.site import Site
from birdseg.report.tally import MOST_ROWS, Stretch, Tally, minutes_in
from birdseg.report.views import Shown, cards, legend, minute_view

LEAST_CERTAIN = 200
SAMPLE, MOST_SAMPLED = 50, 1200  # for one species, and for all of them
UNNAMED_SAMPLE = 200  # of unknown birds, if there is nothing else
MOST_SPECIES = 200  # with a page of their own
MOST_COLUMNS = 60
THRESHOLDS = "thresholds.csv"


@dataclass
class Species:
    name: str
    label: int
    threshold: float
    audit: Audit
    orders: Mapping[int, Sequence[Pick]]

    @property
    def page(self) -> str:
        return f"species-{self.label}.html"


def report(out: Path, in_full: Sequence[str], reviews: Sequence[Path], precision: float) -> int:
    if not 0 < precision <= 1:
        raise BirdsegError(f"--precision must be above 0 and at most 1, not {precision:g}")
    with open_results(out) as store:
        results = Results(store, chosen(store, Request()))
        decisions = _decisions(store, out, reviews, results)
        wanted = [at for name in in_full for at in _recordings_called(name, results)]
        # The browser keeps decisions under this, so two reports never share any.
        store.keep_setting(
            "review_scope", scope := store.setting("review_scope") or uuid.uuid4().hex
        )
        site = Site(out, title=out.resolve().name, results=results, wanted=precision)
        site.shared["setup"] = {"scope": scope, "heading": heading(results.front_end.grid)}
        builder = _Builder(site, Tally(results), decisions, precision)
        builder.write(wanted)
    print(f"Open {site.finish()}")
    return 0


def _decisions(
    store: Store, out: Path, given: Sequence[Path], results: Results
) -> dict[str, Decision]:
    """From the files given now or before, and those in the folder."""
    earlier = [Path(path) for path in store.setting("reviews") or ()]
    nearby = [*sorted(out.glob("*")), *sorted((out / REPORT_FOLDER).glob("*"))]
    paths = [*filter(is_review, earlier + nearby), *given]
    saved = latest(each for path in paths for each in read_review(path))
    decisions = {each.key: each for each in decisions_on(results, saved)}
    store.keep_setting("reviews", sorted({os.path.abspath(path) for path in (*earlier, *given)}))
    if paths:
        print(f"{len(decisions)} of {len(saved)} saved verdicts are on these results' syllables.")
    return decisions


def _recordings_called(name: str, results: Results) -> list[int]:
    """By its name in the tables, the end of that, or its path."""
    analysed = results.analysed
    path, ending = os.path.realpath(name), "/" + folded(name.replace(os.sep, "/"))
    exact = [at for at, r in analysed.items() if r.file == name or r.stored.item.source == path]
    found = exact or [at for at, r in analysed.items() if folded(f"/{r.file}").endswith(ending)]
    if len(found) != 1:
        cause = f"could be {analysed[found[0]].file} or {analysed[found[1]].file}" if found else ""
        raise BirdsegError(f"--recording {name}: {cause or 'no analysed recording has this name'}")
    return found


class _Builder:
    def __init__(
        self, site: Site, tally: Tally, decisions: Mapping[str, Decision], precision: float
    ) -> None:
        self.site, self.tally, self.results = site, tally, tally.results
        self.decisions, self.precision = decisions, precision
        naming, orders, population = (
            self.results.naming,
            tally.sampler.random_orders(),
            tally.sampler.population,
        )
        labels = [label for label, name in enumerate(naming.labels) if name in orders]
        labels.sort(key=lambda label: (label == len(naming.classes), -tally.whole.syllables[label]))
        self.species = []
        for label in labels:
            name, threshold = naming.labels[label], np.append(naming.thresholds, 0)[label]
            audit = Audit.of(population[label], orders[name], decisions)
            self.species.append(Species(name, label, threshold, audit, orders[name]))
        self.known = [each for each in self.species if each.name != UNKNOWN]
        self.found = [each.name for each in self.known if tally.whole.syllables[each.label]]
        self.paged = self.known[:MOST_SPECIES] + self.species[len(self.known) :]
        self.missing: set[str] = set()
        self.hours = tally.counts.by_hour()
        allowed = naming.labels[:-1][np.isfinite(naming.thresholds)].tolist()
        renamed = {decision.label for decision in decisions.values() if decision.label}
        site.shared.update(
            tally=tally,
            species=self.paged,
            missing=self.missing,
            names=sorted({*allowed, *renamed}),
        )

    def write(self, in_full: Sequence[int]) -> None:
        stretches = self.tally.stretches(in_full)
        self.site.shared["pages"] = pages = self._page_names(stretches)
        self._minutes(stretches)
        self._queues(self._galleries())
        self._thresholds()
        troubled = [r for r in self.results.recordings if r.stored.outcome.status != "ok"]
        minutes = sum(minutes_in(self.results.recordings[at]) for at in self.tally.analysed)
        is_whole = len(stretches) == minutes
        self.site.page(
            "index.html",
            "overview.html",
            activity=self._activity(None),
            columns=[s for s in self.known[:MOST_COLUMNS] if s.name in self.found],
            rows=list(self.tally.rows.items())[:MOST_ROWS],
            troubled=troubled[:MOST_ROWS],
            statuses=Counter(r.stored.outcome.status for r in self.results.recordings),
            is_whole=is_whole,
        )
        if not is_whole:
            print(f"It draws parts of {len(pages)} recordings. --recording NAME draws all of one.")
        if self.missing:
            print(
                f"Recordings that have moved or changed have no picture or sound: "
                f"{len(self.missing)}, such as {min(self.missing)}. Run predict on them again."
            )

    def _page_names(self, stretches: Sequence[Stretch]) -> dict[str, dict[int, str]]:
        """For each file, its minutes that are drawn."""
        pages: dict[str, dict[int, str]] = defaultdict(dict)
        for at, number in stretches:
            recording = self.results.recordings[at]
            key = recording_key(self.results, recording)
            pages[recording.file][number] = f"recording-{key}-{recording.stored.id}-{number}.html"
        return dict(pages)

    def _minutes(self, stretches: Sequence[Stretch]) -> None:
        with tqdm(
            desc="Recordings", total=len(stretches), leave=False, delay=1, disable=None
        ) as bar:
            for first in range(0, len(stretches), 8):  # a few at a time, so that memory stays flat
                batch = [(self.results.recordings[at], n) for at, n in stretches[first : first + 8]]
                suggesting = self.tally.sampler.suggesting
                views = [minute_view(self.results, suggesting, *each) for each in batch]
                self._draw(whole for whole, _ in views)
                for (recording, number), (whole, shown) in zip(batch, views, strict=True):
                    self.site.page(
                        self.site.shared["pages"][recording.file][number],
                        "recording.html",
                        recording=recording,
                        number=number,
                        minutes=minutes_in(recording),
                        excerpt=whole,
                        shown=shown,
                        legend=legend(shown, self.found),
                    )
                bar.update(len(batch))

    def _galleries(self) -> dict[str, list[Shown]]:
        """Each species' next random syllables, which its audit has yet to ask about."""
        size = (
            min(SAMPLE, MOST_SAMPLED // max(1, len(self.paged))) if self.known else UNNAMED_SAMPLE
        )
        samples = {}
        for each in tqdm(self.paged, "Species", leave=False, delay=1, disable=None):
            waiting = {
                stratum: [pick for pick in order if not is_audited(pick, self.decisions)]
                for stratum, order in each.orders.items()
            }
            sample = in_turns(waiting, size)
            shown = self._cards(sample or in_turns(each.orders, size))
            samples[each.name] = shown if sample else []
            gallery = sorted(shown, key=lambda card: -card.confidence)
            activity = self._activity(each)
            self.site.page(each.page, "species.html", one=each, shown=gallery, activity=activity)
        return samples

    def _queues(self, samples: Mapping[str, list[Shown]]) -> None:
        doubtful = self._cards(self.tally.sampler.least_certain(LEAST_CERTAIN, self.decisions))
        self.site.page("review.html", "review.html", shown=doubtful)
        audited = [each for each in self.paged if each.name != UNKNOWN]
        for each in audited:
            self.site.page(
                f"audit-{each.label}.html", "audit.html", one=each, shown=samples[each.name]
            )
        self.site.page("precision.html", "precision.html", audited=audited)

    def _thresholds(self) -> None:
        """A species list for `birdseg tables`, if any species has been audited."""
        found = {each.name: each.audit.threshold_for(self.precision) for each in self.known}
        if all(threshold is None for threshold in found.values()):
            return
        naming, rows = self.results.naming, [("species", "threshold")]
        for name, now in zip(naming.classes, naming.thresholds.tolist(), strict=True):
            if math.isfinite(threshold := found.get(name) or now):
                rows.append((as_label(name), f"{threshold:g}"))
        path = self.site.claim(THRESHOLDS)
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
        print(f"For a precision of {self.precision:g}, give `birdseg tables` --species {path}")

    def _cards(self, picks: Sequence[Pick]) -> list[Shown]:
        shown = cards(self.results, picks)
        self._draw(card.excerpt for card in shown)
        return shown

    def _draw(self, excerpts: Iterable[Excerpt]) -> None:
        distinct = list({each.name: each for each in excerpts}.values())
        written = ordered_map(lambda each: each.write(self.site.media), distinct)
        for each, is_there in zip(distinct, written, strict=True):
            self.site.claim(f"media/{each.name}.jpg")
            self.site.claim(f"media/{each.name}.flac")
            if not is_there:
                self.missing.add(each.recording.file)

    def _activity(self, one: Species | None) -> str | None:
        rates = {
            hour: 60 * (counts[one.name] if one else counts.total()) / seconds
            for hour, (seconds, counts) in self.hours.items()
            if seconds
        }
        name = f"activity-{one.label if one else 'all'}"
        return self.site.plot(name, plots.activity(rates)) if rates else None
