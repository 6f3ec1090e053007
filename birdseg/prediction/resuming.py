"""Which inputs the store has analysed already, here or wherever their drive was mounted then."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from birdseg.files import digest_of
from birdseg.prediction.inputs import Input, stamp_of
from birdseg.prediction.store import Store, Stored


def still_to_analyse(store: Store, inputs: Sequence[Input]) -> list[Input]:
    """Stored recordings follow their files to a new place. Damaged ones are tried again."""
    sources = {item.source for item in inputs}
    in_place: dict[tuple[str, str], Stored] = {}
    elsewhere: dict[tuple[str, str], list[Stored]] = defaultdict(list)
    for stored in store.recordings():
        if stored.item.source in sources:
            in_place[stored.item.source, stored.item.stamp] = stored
        else:
            elsewhere[_likeness(stored.item)].append(stored)

    waiting, followed, moved_folders = [], set(), {}
    with store.transaction():
        for item in inputs:
            match = in_place.get((item.source, item.stamp))
            if not match and (match := _moved(item, elsewhere.get(_likeness(item), []))):
                followed.add(match.id)
                moved_folders[os.path.dirname(match.item.source)] = os.path.dirname(item.source)
            elif match and not _unchanged(item, match):
                match = None
            if match and match.item != item:
                store.move(match.id, item)
            if not match or match.outcome.status != "ok":
                waiting.append(item)
        # A file that moved with its folder, and changed too, replaces its earlier self.
        for stored in (stored for alike in elsewhere.values() for stored in alike):
            folder, name = os.path.split(stored.item.source)
            if folder in moved_folders and stored.id not in followed:
                source = os.path.join(moved_folders[folder], name)
                store.move(stored.id, replace(stored.item, source=source))
    return waiting


def _likeness(item: Input) -> tuple[str, str]:
    return os.path.basename(item.source), item.stamp


def _moved(item: Input, alike: list[Stored]) -> Stored | None:
    """Takes out of `alike` the one that `item` is."""
    same_place = (stored for stored in alike if stored.item.within == item.within)
    if (stored := next(same_place, alike[0] if alike else None)) is None:
        return None
    depth = item.within.count("/") + 2  # with the name of the folder that was given
    old, new = (PurePath(each.source).parts[-depth:] for each in (stored.item, item))
    is_gone = stamp_of(stored.item.source) != (item.stamp, stored.item.modified_ns)
    if (old == new or is_gone) and _unchanged(item, stored):
        alike.remove(stored)
        return stored
    return None


def _unchanged(item: Input, stored: Stored) -> bool:
    """For two with one stamp. The whole file is read only if its time or its place differs."""
    if (item.modified_ns, item.within) == (stored.item.modified_ns, stored.item.within):
        return True
    try:
        return stored.outcome.status == "failed" or digest_of(item.source) == stored.outcome.digest
    except OSError:
        return False
