"""libsndfile's decoders, kept from seeking more than they must."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import soundfile

MOST_KEPT = 64


class Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Or soundfile seeks after each read, which glitches in MP3 and fails in unclosed FLAC."""
        return False


_idle: deque[tuple[object, Sequential]] = deque(maxlen=MOST_KEPT)
_lock = RLock()


@contextmanager
def indexed_mp3(path: str | bytes) -> Iterator[Sequential]:
    """To seek, a new decoder scans from the start. One that is kept open remembers the way."""
    status = os.stat(path)
    key = os.getpid(), path, status.st_size, status.st_mtime_ns  # a fork shares files' positions
    with _lock:
        if entry := next((entry for entry in list(_idle) if entry[0] == key), None):
            _idle.remove(entry)
    entry = entry or (key, Sequential(path))
    try:
        yield entry[1]
    finally:  # a reader that has had enough just stops
        with _lock:
            _idle.append(entry)
