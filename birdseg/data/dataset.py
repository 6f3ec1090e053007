"""Annotated recordings, and how they are shared among training, validation and test."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from birdseg.annotations import ANNOTATED, IGNORED, NOT_BIRD, NOT_SPECIES, Event, Mask
from birdseg.audio import Audio, Source
from birdseg.errors import BirdsegError


class Coverage(StrEnum):
    """What is known of the sounds that nobody marked."""

    STUDIED = "studied"  # they are none of the classes, but may be birds
    ALL_BIRDS = "all_birds"  # they are not birds
    MARKED = "marked"  # nothing, outside any stretches marked as annotated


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
    tags: frozenset[str] | None = None  # labels that are present, but nobody said where
    coverage: Coverage = Coverage.ALL_BIRDS
    channel: int | None = None  # from 1; None is the mean of them all
    group: str = ""  # its site or day: a group is never split
    emphasis: float = 1.0  # how much more often than others training draws from it

    def audio(self) -> Audio:
        return Audio(self.source, self.channel)

    @classmethod
    def read(cls, name: str, source: Source) -> "Recording":
        """Decodes all of it, so that a bad file is found before any long work starts."""
        audio = Audio(source)
        fingerprint = audio.fingerprint()
        if audio.damage:
            raise BirdsegError(f"{audio.name}: {audio.damage}")
        return cls(name, source, audio.seconds_read, fingerprint)

    @property
    def flat_name(self) -> str:
        """For a file about it. Escaping keeps apart the same name in two subfolders."""
        return self.name.replace("%", "%25").replace("/", "%2F")

    @property
    def has_pixel_targets(self) -> bool:
        return self.mask is not None or self.events is not None

    @property
    def is_bird_free(self) -> bool:
        labels = {*(event.label for event in self.events or ()), *(self.tags or ())}
        labels.update(self.mask.painted_labels() if self.mask else ())
        checked = self.coverage == Coverage.ALL_BIRDS and self.has_pixel_targets
        return checked and labels <= {NOT_BIRD, ANNOTATED}

    def keeping(self, classes: Collection[str]) -> "Recording":
        """With every other species ignored, as in the paper's section 5.3."""

        def kept(label: str) -> str:
            return label if label in classes or label in NOT_SPECIES else IGNORED

        return replace(
            self,
            events=self.events and tuple(replace(e, label=kept(e.label)) for e in self.events),
            mask=self.mask and replace(self.mask, labels=tuple(map(kept, self.mask.labels))),
            species=self.species and self.species.intersection(classes),
            tags=self.tags and frozenset(map(kept, self.tags)),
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
    own_split: bool = False  # birdseg drew the split, so it binds only models trained on it
    region: str = ""  # where its species live, if its model is for use elsewhere too

    @property
    def recordings(self) -> list[Recording]:
        return list(dict.fromkeys([*self.split.train, *self.split.validation, *self.split.test]))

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
