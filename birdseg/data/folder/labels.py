"""From labels as people typed them to one spelling for each species."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import combinations

from birdseg.annotations import ANNOTATED, IGNORED, NOT_BIRD, NOT_SPECIES, UNKNOWN
from birdseg.annotations.spreadsheet import NO_STUDIED_SPECIES
from birdseg.data.folder.settings import FolderSettings
from birdseg.errors import BirdsegError
from birdseg.files import label_key
from birdseg.settings import did_you_mean

NO_BIRDS = "no birds"
RESERVED = NOT_SPECIES | {NO_BIRDS, NO_STUDIED_SPECIES}
_USUAL = {
    UNKNOWN: "|?|??|???|????|unknown|unknown bird|unk|unkn|unid|unidentified|bird|na|n/a",
    NOT_BIRD: "not a bird|not bird|noise|background|rain|wind|insect|insects|human",
    NO_BIRDS: "no birds|no bird|nobirds|nobird|no call|nocall|silence",
    NO_STUDIED_SPECIES: "none of these|none|other|others|absent|negative|negatives",
    IGNORED: "ignore|ignored",
    ANNOTATED: "annotated|reviewed",
}


def usual_meaning(label: str) -> str | None:
    key = label_key(label).replace("-", " ")
    return next((meaning for meaning, keys in _USUAL.items() if key in keys.split("|")), None)


def label_names(typed: Iterable[str], settings: FolderSettings) -> dict[str, str]:
    """What each label becomes. A species keeps the spelling that is used most."""
    counts = Counter(typed)
    keys = {label_key(label) for label in counts}
    rules: dict[str, str] = {}
    for setting, pairs in {
        "rename": [pair.rpartition("=")[::2] for pair in settings.rename],
        "ignore": [(label, IGNORED) for label in settings.ignore],
        "unknown": [(label, UNKNOWN) for label in settings.unknown],
        "not_birds": [(label, NOT_BIRD) for label in settings.not_birds],
    }.items():
        known = (
            keys | {usual_meaning(key) or key for key in keys} | set(map(label_key, rules.values()))
        )
        for old, new in pairs:
            if label_key(old) not in known:
                hint = did_you_mean(label_key(old), known)
                raise BirdsegError(f"data.{setting}: no annotation is labelled {old!r}{hint}")
            rules[label_key(old)] = " ".join(new.split())

    def renamed(label: str) -> str:
        new = rules.get(label_key(label)) or rules.get(usual_meaning(label) or "-") or label
        # A renamed label can be ignored, or made unknown, under its new name.
        if rules.get(label_key(new)) in RESERVED:
            new = rules[label_key(new)]
        kept_as_species = label_key(new) in rules and new not in RESERVED
        return " ".join((new if kept_as_species else usual_meaning(new) or new).split())

    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label in sorted(counts):
        new = renamed(label)
        spellings[label_key(new)][new] += counts[label] + counts.total() * (new in rules.values())
    return {label: spellings[label_key(renamed(label))].most_common(1)[0][0] for label in counts}


def likely_typos(counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """A rare species label, and the commoner one that it is very like."""
    species = sorted(set(counts) - RESERVED, key=lambda label: (counts[label], label))
    for rare, common in combinations(species, 2):
        first, second = label_key(rare), label_key(common)
        # Four-letter codes differ little by design, so there only a swap or a mark stands out.
        alike = sorted(filter(str.isalnum, first)) == sorted(filter(str.isalnum, second))
        matcher = SequenceMatcher(None, first, second)
        close = len(second) > 4 and matcher.real_quick_ratio() >= 0.88 and matcher.ratio() >= 0.88
        if (alike and len(second) > 2) or close:
            yield rare, common
