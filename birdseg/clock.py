"""When a recording was made, as far as its name or header says."""

import re
from datetime import date
from pathlib import PurePath

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)(\d\d)\2(\d\d)(?=\D|\d{4}(?:\d\d)?(?!\d)|$)")


def date_in_name(path: str) -> date | None:
    """The file's own name comes first, then its folders', from the nearest."""
    for part in reversed(PurePath(path).parts):
        for year, _, month, day in _DATE.findall(part):
            try:
                return date(int(year), int(month), int(day))
            except ValueError:
                continue
    return None
