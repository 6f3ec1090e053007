"""Putting a recording's entries on it, with a problem for each that doesn't fit as written."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from birdseg.annotations import ANNOTATED, IGNORED, NOT_BIRD, NOT_SPECIES, Event
from birdseg.annotations.sheet import Entry
from birdseg.annotations.spreadsheet import NO_STUDIED_SPECIES
from birdseg.data.dataset import Coverage, Recording
from birdseg.data.folder.labels import NO_BIRDS, RESERVED
from birdseg.data.folder.problems import Problems
from birdseg.errors import BirdsegError

POINT_S = 0.05  # a point label stands for this much on each side
POINT_DOUBT_S = 1.0  # and its sound may go on for this long
SLACK_S = 0.05  # rounding may put an end this far past the recording's

Placed = tuple[Path, Entry]


def fitting(
    recording: Recording, entries: Sequence[Placed], top_hz: float, problems: Problems
) -> Iterator[Placed]:
    """The entries that can be used, cut to the recording's length."""
    audio, seen = recording.audio(), set()
    length_s, top_hz = recording.duration_s, min(top_hz, audio.sample_rate / 2)
    for path, entry in entries:
        start_s, end_s = entry.span_s or (0, length_s)
        what, (low_hz, _) = f"this {entry.kind}", entry.band_hz
        same, fault = replace(entry, line=0, recording=None), None
        if start_s >= length_s or end_s < 0:
            fault = f"{what}, at {start_s:g} s, is outside {recording.name} ({length_s:g} s)"
        elif low_hz >= top_hz:
            fault = f"{what}, from {low_hz:g} Hz, is above the {top_hz:g} Hz that the model hears"
        elif same in seen:
            fault = f"{what} repeats an earlier one"
        if fault:
            problems.note(path, entry.line, f"{fault}; left out")
            continue
        seen.add(same)
        if not 1 <= (1 if entry.channel is None else entry.channel) <= audio.channels:
            message = f"{recording.name} has no channel {entry.channel}; read without one"
            problems.note(path, entry.line, message)
            entry = replace(entry, channel=None)
        if end_s > length_s + SLACK_S or start_s < -SLACK_S:
            message = f"{what} runs past the end or start of {recording.name} ({length_s:g} s)"
            problems.note(path, entry.line, f"{message}; cut to fit")
        if entry.kind == "point":
            problems.note(
                path, entry.line, f"no length; read as {2 * POINT_S:g} s around the point"
            )
        yield path, replace(entry, span_s=entry.span_s and (max(0, start_s), min(end_s, length_s)))


def annotated(
    recording: Recording, entries: Sequence[Entry], has_table: bool, coverage: Coverage
) -> Recording:
    """`has_table` if it has a table of its own, which says something even when it is empty."""
    events = [event for entry in entries for event in _events(entry)]
    if not (has_table or recording.mask) and all(entry.outline for entry in entries):
        coverage = Coverage.MARKED  # a review says nothing of the syllables that it skips
    said = {entry.label for entry in entries if entry.span_s is None}
    tags = frozenset(said - {NO_BIRDS, NO_STUDIED_SPECIES, NOT_BIRD, ANNOTATED})
    labels = {*tags, *(event.label for event in events), *_painted_labels(recording)}
    if NO_BIRDS in said and (birds := labels - {NOT_BIRD, ANNOTATED, IGNORED}):
        raise BirdsegError(f"marked as having no birds, but also with {min(birds)}")
    if NO_BIRDS in said or (NOT_BIRD in said and not labels) or recording.mask:
        coverage = Coverage.ALL_BIRDS
    elif said and coverage == Coverage.MARKED:  # a tag speaks for the whole recording
        coverage = Coverage.STUDIED
    channels = {entry.channel for entry in entries}
    has_list = coverage != Coverage.MARKED and not (
        recording.mask and labels <= NOT_SPECIES and labels
    )
    return replace(
        recording,
        events=tuple(events) if events or has_table or (said and not tags) else None,
        tags=tags or None,
        species=frozenset(labels - RESERVED) if has_list else None,
        coverage=coverage,
        # With marks on several channels, their mean is what holds them all.
        channel=channels.pop() if len(channels) == 1 else None,
    )


def _events(entry: Entry) -> Iterator[Event]:
    if entry.span_s is None:
        return
    label = {NO_BIRDS: NOT_BIRD, NO_STUDIED_SPECIES: ANNOTATED}.get(entry.label, entry.label)
    start_s, end_s = entry.span_s
    if entry.kind == "point":
        start_s, end_s = max(0, start_s - POINT_S), end_s + POINT_S
        yield Event(max(0, start_s - POINT_DOUBT_S), start_s, IGNORED, *entry.band_hz)
        yield Event(end_s, end_s + POINT_DOUBT_S, IGNORED, *entry.band_hz)
    yield Event(start_s, end_s, label, *entry.band_hz, entry.outline)


def _painted_labels(recording: Recording) -> list[str]:
    return recording.mask.painted_labels() if recording.mask else []
