"""Every metric that the annotations allow, gathered over recordings."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from birdseg.annotations import ANNOTATED, IGNORED, NOT_BIRD, UNKNOWN, Event, Mask
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.targets import IGNORE, mask_target
from birdseg.evaluation.events import EventCounts, bouts, centred_in
from birdseg.evaluation.pictures import shown_span_s
from birdseg.evaluation.pixels import PixelCounts, ScoreHistogram
from birdseg.evaluation.recordings import PresenceTable, mean_of_defined
from birdseg.evaluation.segments import SegmentCounts
from birdseg.evaluation.syllable_truth import syllable_truth
from birdseg.models.model import Model, Segmentation
from birdseg.parallel import ordered_map

SHORT_S = 120


def segmented(model: Model, recording: Recording) -> Segmentation:
    """With maps for all of a mask, and otherwise only for the stretch that a picture shows."""
    maps_s = None if recording.mask else shown_span_s(recording)
    return model.segment(recording.source, channel=recording.channel, maps_s=maps_s, species="all")


def all_segmented(
    model: Model, recordings: Sequence[Recording]
) -> Iterator[tuple[Recording, Segmentation]]:
    """A long recording keeps every core busy by itself. Short ones take a core each."""
    are_short = all(recording.duration_s < SHORT_S for recording in recordings)
    return ordered_map(lambda r: (r, segmented(model, r)), recordings, None if are_short else 1)


class Faults(NamedTuple):
    """What is wrong with one recording's result."""

    wrong_species: list[str]
    missed_species: list[str]
    events: int
    pixels: int

    @property
    def gravity(self) -> tuple[int, int, int]:
        return len(self.wrong_species) + len(self.missed_species), self.events, self.pixels

    def __str__(self) -> str:
        parts = (
            self.wrong_species and f"wrongly lists {', '.join(self.wrong_species)}",
            self.missed_species and f"misses {', '.join(self.missed_species)}",
            self.events and f"{self.events:,} events unmatched",
            self.pixels and f"{self.pixels:,} pixels wrong",
        )
        return "; ".join(str(part) for part in parts if part) or "nothing wrong"


class Scorecard:
    """`classes` are the species to score. The model must know them all."""

    def __init__(self, classes: Sequence[str], bout_gap_s: float | None = None) -> None:
        self.classes, self.bout_gap_s = classes, bout_gap_s
        self.histogram = ScoreHistogram()
        self.presence = PresenceTable(classes)
        self.pixels, self._segments = PixelCounts(len(classes)), SegmentCounts()
        self._species_events, self._bird_events = EventCounts(), EventCounts()
        self._every_bird_marked = True
        # Syllables, by truth and by name. The last of each is for none of the classes.
        self.confusion = np.zeros((len(classes) + 1,) * 2, np.int64)
        self._names: list[tuple[float, bool]] = []  # each one's confidence, and if it is right
        self._bird_free_s = self._false_syllables = self._false_names = 0.0

    def add(self, recording: Recording, result: Segmentation) -> Faults:
        before, wrong, missed = self._mistakes(), set[str](), set[str]()
        if recording.is_bird_free:
            self._bird_free_s += recording.duration_s
            self._false_syllables += len(result.syllables)
            self._false_names += sum(s.species != UNKNOWN for s in result.syllables)
        if self.classes:
            recording = recording.keeping(self.classes)
            if recording.species is not None:
                self.presence.add(recording.species, result.species, result.scores)
                wrong = set(result.species).intersection(self.classes) - recording.species
                missed = set(recording.species).difference(result.species)
            if recording.has_pixel_targets:
                self._add_names(recording, result)
        # Pixels are scored against masks alone: targets made from intervals are not ground truth.
        if recording.mask is not None:
            self._add_mask(recording.mask, result)
        if recording.events is not None:
            self._add_events(recording, result)
        return Faults(sorted(wrong), sorted(missed), *(self._mistakes() - before).tolist())

    def _mistakes(self) -> np.ndarray:
        events = self._species_events if self.classes else self._bird_events
        return np.array([events.unmatched(), self.pixels.bird[0, 1] + self.pixels.bird[1, 0]])

    def metrics(self) -> dict[str, Any]:
        """A measure that is undefined on these recordings is left out."""
        ious = self.pixels.species_iou()
        any_bird = self._bird_events.measures()
        if not self._every_bird_marked:
            any_bird = {"event_recall": any_bird["event_recall"]}
        overall = {
            **self.pixels.rates(),
            "tpr_at_fpr_0.02": self.histogram.tpr_at(0.02),
            "mean_species_iou": mean_of_defined(ious),
            **self._segments.measures(),
            **(self.presence.measures() if self.presence else {}),
            **(self._species_events.measures() if self.classes else any_bird),
            **{f"any_bird_{key}": value for key, value in any_bird.items() if self.classes},
        }
        if self._names:
            overall["mean_confidence"], overall["name_precision"] = np.mean(self._names, 0).tolist()
        if hours := self._bird_free_s / 3600:
            overall["bird_free_s"] = self._bird_free_s
            overall["false_syllables_per_hour"] = self._false_syllables / hours
            if self.classes:
                overall["false_names_per_hour"] = self._false_names / hours
        presence = self.presence.species_measures() if self.presence else {}
        species = {
            name: _defined(
                {**presence.get(name, {}), "iou": iou, **self._species_events.measures(name)}
            )
            for name, iou in zip(self.classes, ious, strict=True)
        }
        return {**_defined(overall), "species": species}

    def intervals(self) -> dict[str, list[float]]:
        events = self._species_events if self.classes else self._bird_events
        found = self.presence.intervals() if self.presence else {}
        if self.classes or self._every_bird_marked:
            found["event_f1"] = events.f1_interval()
        return {key: bounds for key, bounds in found.items() if bounds}

    def _add_names(self, recording: Recording, result: Segmentation) -> None:
        truth = syllable_truth(recording, result.syllables, self.classes, result.grid)
        index, other = {name: at for at, name in enumerate(self.classes)}, len(self.classes)
        for syllable, row in zip(result.syllables, truth, strict=True):
            if (row == IGNORE).any():
                continue
            named = index.get(syllable.species, other)
            is_right = named < other and bool(row[named])
            self.confusion[named if is_right else np.append(row, 1).argmax(), named] += 1
            if named < other:
                self._names.append((syllable.confidence, is_right))

    def _add_mask(self, mask: Mask, result: Segmentation) -> None:
        truth, frames = mask_target(mask, self.classes), range(mask.pixels.shape[1])
        other_bird = len(self.classes) + 1
        renumbered = [0] + [
            self.classes.index(name) + 1 if name in self.classes else other_bird
            for name in (*result.classes, UNKNOWN)
        ]
        labels = np.array(renumbered)[result.grid.resample(result.labels, mask.grid, frames)]
        self.pixels.add(labels, truth)
        self._segments.add(labels > 0, truth.bird)
        self.histogram.add(result.grid.resample(result.foreground, mask.grid, frames), truth.bird)

    def _add_events(self, recording: Recording, result: Segmentation) -> None:
        truth = recording.events or ()
        found = [
            Event(s.start_s, s.end_s, s.species, s.low_hz, s.high_hz) for s in result.syllables
        ]
        if recording.coverage == Coverage.MARKED:
            found = centred_in(found, truth)
        # A tag says that its species is there, and maybe outside its boxes too.
        found = [
            replace(e, label=UNKNOWN)
            if e.label in (recording.tags or ()) and not centred_in([e], truth)
            else e
            for e in found
        ]
        ignored = [event for event in truth if event.label == IGNORED]
        self._species_events.add(
            self._merged([event for event in found if event.label in self.classes]),
            [event for event in truth if event.label in self.classes],
            ignored + [event for event in truth if event.label == UNKNOWN],
        )
        # Unless every bird was marked, a sound outside the boxes may be one.
        if recording.coverage != Coverage.ALL_BIRDS or recording.tags:
            self._every_bird_marked = False
        self._bird_events.add(
            self._merged([replace(event, label=UNKNOWN) for event in found]),
            [
                replace(e, label=UNKNOWN)
                for e in truth
                if e.label not in (NOT_BIRD, IGNORED, ANNOTATED)
            ],
            ignored,
        )

    def _merged(self, events: list[Event]) -> list[Event]:
        return events if self.bout_gap_s is None else bouts(events, self.bout_gap_s)


def _defined(measures: dict[str, float]) -> dict[str, float]:
    return {key: value for key, value in measures.items() if not math.isnan(value)}
