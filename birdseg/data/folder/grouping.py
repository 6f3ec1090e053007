"""Which recordings share a bird and a microphone, and so must stay on one side of a split."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from birdseg.clock import date_in_name
from birdseg.data.dataset import Recording
from birdseg.errors import BirdsegError


def subfolder_sites(folders: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """For each recording, the first of its folders in which the recordings differ."""
    levels = zip(*folders.values(), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {name: parts[shared] for name, parts in folders.items() if len(parts) > shared}


def grouped(
    recordings: Sequence[Recording],
    listed_sites: Mapping[str, str],
    folder_sites: Mapping[str, str],
    choice: str,
) -> tuple[list[Recording], str]:
    """The recordings with their groups, and a sentence that says how they were grouped."""
    days = {r.name: str(day) for r in recordings if (day := date_in_name(r.name))}
    ways = [
        ("site", "site, as the table gives them", listed_sites),
        ("site", "site, taking each subfolder for one", folder_sites),
        ("day", "day, as their names give it", days),
    ]
    for kind, description, groups in ways:
        found = {groups[r.name] for r in recordings if r.name in groups}
        if choice in ("auto", kind) and len(found) > 1:
            sentence = f"Recordings are kept together by {description}: {len(found)} groups."
            if loose := sum(r.name not in groups for r in recordings):
                sentence += f" {loose} have no {kind}, and are grouped by day, or else stand alone."
            names = days | dict(groups)
            return [replace(r, group=names.get(r.name, "")) for r in recordings], sentence
    if choice in ("site", "day"):
        raise BirdsegError(f"data.group is {choice}, but the recordings don't give two {choice}s")
    return list(recordings), (
        "Recordings are split one by one, not by site or day. If some share a bird or a "
        "microphone, the scores will flatter the model."
    )
