"""Annotated recordings, and how they are shared among training, validation and test."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from birdseg.annotations import IGNORED, NOT_SPECIES, Event, Mask
from birdseg.audio import Audio, Source
from birdseg.errors import BirdsegError


@dataclass(frozen=True, eq=False)
class Recording:
    """Audio with what is known of it. None means "not annotated that way", never "no birds"."""

    name: str
    source: Source
    duration_s: float
    fingerprint: str
    events: tuple[Event, ...] | None = None
    mask: Mask | None = None
    species: frozenset[str] | None = None  # every species that is present

    @classmethod
    def read(cls, name: str, source: Source) -> "Recording":
        """Decodes all of it, so that a bad file is found before any long work starts."""
        audio = Audio(source)
        fingerprint = audio.fingerprint()
        if audio.damage:
            raise BirdsegError(f"{audio.name}: {audio.damage}")
        return cls(name, source, audio.seconds_read, fingerprint)

    @property
    def has_pixel_targets(self) -> bool:
        return self.mask is not None or self.events is not None

    def keeping(self, classes: Collection[str]) -> "Recording":
        """With every other species ignored, as in the paper's section 5.3."""

        def kept(label: str) -> str:
            return label if label in classes or label in NOT_SPECIES else IGNORED

        return replace(
            self,
            events=self.events and tuple(replace(e, label=kept(e.label)) for e in self.events),
            mask=self.mask and replace(self.mask, labels=tuple(map(kept, self.mask.labels))),
            species=self.species and self.species.intersection(classes),
        )


@dataclass(frozen=True)
class Split:
    train: list[Recording]
    validation: list[Recording]
    test: list[Recording]


@dataclass(frozen=True)
class Dataset:
    """Cross-validated if it has `folds`; its own split then trains and tests on everything."""

    classes: tuple[str, ...]
    split: Split
    folds: list[Split] = field(default_factory=list)
    bout_gap_s: float | None = None  # set when events are whole songs, not syllables
    synthetic: bool = False

    def keeping(self, classes: Sequence[str]) -> "Dataset":
        by_folded_name = {name.casefold(): name for name in self.classes}
        for name in classes:
            if name.casefold() not in by_folded_name:
                known = ", ".join(self.classes) or "no species"
                raise BirdsegError(f"data.classes: {name!r} is not in the data, which has {known}")
        kept = tuple(dict.fromkeys(by_folded_name[name.casefold()] for name in classes))

        def reduced(split: Split) -> Split:
            parts = split.train, split.validation, split.test
            return Split(*([recording.keeping(kept) for recording in part] for part in parts))

        folds = [reduced(fold) for fold in self.folds]
        return replace(self, classes=kept, split=reduced(self.split), folds=folds)


def split_off_validation(
    recordings: Sequence[Recording], test: Sequence[Recording], share: float
) -> Split:
    """Validation takes `share` of the recordings, but leaves each species most of its own."""
    if not 0 < share < 1:
        raise BirdsegError(f"data.validation_share must lie between 0 and 1, not {share}")
    # A copy of a test recording under another name is still a test recording.
    tested = {recording.fingerprint for recording in test}
    distinct = list({r.fingerprint: r for r in recordings if r.fingerprint not in tested}.values())
    if len(distinct) < 2:
        raise BirdsegError(f"training needs two different recordings, and has {len(distinct)}")
    totals = Counter(name for recording in distinct for name in recording.species or ())
    taken: Counter[str] = Counter()

    def strain(recording: Recording) -> float:
        return max(
            ((taken[name] + 1) / totals[name] for name in recording.species or ()), default=0
        )

    order = [distinct[i] for i in np.random.default_rng(0).permutation(len(distinct))]
    wanted = min(len(distinct) - 1, max(1, round(share * len(distinct))))
    held: set[Recording] = set()
    for limit in (max(0.25, share), 0.5, 1.0):
        for recording in order:
            if len(held) < wanted and recording not in held and strain(recording) <= limit:
                held.add(recording)
                taken.update(recording.species or ())
    train = [recording for recording in distinct if recording not in held]
    return Split(train, [recording for recording in distinct if recording in held], list(test))


def cross_validated(
    classes: tuple[str, ...], recordings: list[Recording], folds: int, validation_share: float
) -> Dataset:
    """Recording i is tested in fold i mod `folds`. Each fold has validation data of its own."""
    if not 2 <= folds <= len(recordings):
        raise BirdsegError(
            f"data.folds must be from 2 to the number of recordings, {len(recordings)}, not {folds}"
        )
    splits = [
        split_off_validation(recordings, recordings[fold::folds], validation_share)
        for fold in range(folds)
    ]
    return Dataset(classes, Split(recordings, [], recordings), splits)
