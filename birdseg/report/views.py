"""What the templates show of syllables: on a card each, or over a minute of their recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from birdseg.annotations import UNKNOWN
from birdseg.palette import SPECIES_COLOURS
from birdseg.prediction.results import Recording, Results
from birdseg.presence import Naming
from birdseg.report.media import Excerpt, excerpt
from birdseg.report.sampling import Pick, record, syllables_of
from birdseg.syllables import MINUTE_S, Syllable

CARD_S = 1.6, 2.6  # the least and the most
MARGIN_S = 0.3
OVERRUN_S = 3.0  # how far a page goes on, to show the whole of a syllable
UNKNOWN_COLOUR = "#56616B"
DASHES = "none", "6 3", "2 2"  # each further round of the colours has its own


@dataclass(frozen=True)
class Shown:
    syllable: Syllable
    suggested: str
    confidence: float  # in the suggestion
    record: dict[str, Any]
    excerpt: Excerpt

    @property
    def outline(self) -> str:
        return self.excerpt.outline(self.syllable)


def cards(results: Results, picks: Sequence[Pick]) -> list[Shown]:
    shown = []
    for pick, syllable in zip(picks, syllables_of(results, picks), strict=True):
        length_s = min(max(CARD_S[0], syllable.duration_s + 2 * MARGIN_S), CARD_S[1])
        start_s = min(
            (syllable.start_s + syllable.end_s - length_s) / 2,
            pick.recording.stored.outcome.duration_s - length_s,
        )
        around = excerpt(results, pick.recording, max(0, start_s), max(0, start_s) + length_s)
        details = record(results, pick.recording, syllable, pick.suggested)
        shown.append(Shown(syllable, pick.suggested, pick.confidence, details, around))
    return shown


def minute_view(
    results: Results, suggesting: Naming, recording: Recording, number: int
) -> tuple[Excerpt, list[Shown]]:
    start_s, end_s = MINUTE_S * number, MINUTE_S * (number + 1.0)
    minute = results.kept(results.store.minute(recording.stored.id, number))
    syllables = results.naming.syllables(minute)
    last_s = max([end_s, *(syllable.end_s for syllable in syllables)])
    whole = excerpt(results, recording, start_s, min(last_s, end_s + OVERRUN_S))
    labels, confidences = suggesting.named(minute)
    suggestions = zip(syllables, suggesting.labels[labels], confidences.tolist(), strict=True)
    return whole, [
        Shown(syllable, name, confidence, record(results, recording, syllable, name), whole)
        for syllable, name, confidence in suggestions
    ]


def legend(shown: Sequence[Shown], found: Sequence[str]) -> dict[str, tuple[str, str, int]]:
    """Each label's colour, dashes and count. If few are `found` in all, they keep their colours."""
    counts = Counter(each.syllable.species for each in shown)
    names = [name for name, _ in counts.most_common() if name != UNKNOWN]
    order = found if len(found) <= len(SPECIES_COLOURS) else names
    styles = {}
    for name in names:
        rounds, colour = divmod(order.index(name), len(SPECIES_COLOURS))
        styles[name] = SPECIES_COLOURS[colour], DASHES[rounds % len(DASHES)], counts[name]
    if UNKNOWN in counts:
        styles[UNKNOWN] = UNKNOWN_COLOUR if found else SPECIES_COLOURS[0], "none", counts[UNKNOWN]
    return styles
