"""The chunks of a WAV file, for what libsndfile passes over: recorders' notes, and lost sizes."""

import io
import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

MOST_CHUNKS = 64
MOST_NOTE_BYTES = 1 << 16
_NAME = re.compile(rb"[A-Za-z0-9_ ]{4}")
_TAGS = b"ID3", b"TAG", b"APE"  # which music players add after the last chunk


def notes(path: str, *names: bytes) -> dict[bytes, bytes]:
    """The contents of the chunks with these names."""
    found: dict[bytes, bytes] = {}
    with open(path, "rb") as file:
        for name, size in _chunks(file):
            if name in names:
                found[name] = found.get(name, b"") + file.read(min(size, MOST_NOTE_BYTES))
    return found


def unclosed_audio_start(path: str) -> int | None:
    """Where the samples begin, if they run on past the size that the header gives.

    A recorder writes that size last, or now and then. Past 4 GB, it wraps around.
    """
    with open(path, "rb") as file:
        size = next((size for name, size in _chunks(file) if name == b"data"), None)
        if size is None:
            return None
        start, length = file.tell(), os.path.getsize(path)
        file.seek(start + size)
        after = file.read(9)
        left = length - start - size
        if left < 1024 and size:  # padding, or a note that is cut off
            return None
        for header in after[:8], after[1:]:  # an odd size should be padded, but may not be
            fits = _NAME.match(header) and int.from_bytes(header[4:], "little") <= left
            if fits or header.startswith(_TAGS):
                return None
        return start if left > 0 else None


class FileFrom(io.FileIO):
    """A file that seems to begin at byte `start`."""

    def __init__(self, path: str, start: int) -> None:
        super().__init__(path)
        self._start = start
        self.seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset + self._start * (whence == os.SEEK_SET), whence) - self._start

    def tell(self) -> int:
        return super().tell() - self._start


def _chunks(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size, with the file left at its contents."""
    kind = file.read(12)[:4]
    if kind not in (b"RIFF", b"RF64"):
        return
    long_size = None
    for _ in range(MOST_CHUNKS):
        if len(header := file.read(8)) < 8 or not _NAME.match(header):
            return
        (name, size), start = struct.unpack("<4sI", header), file.tell()
        if name == b"ds64":
            long_size = min(int.from_bytes(file.read(16)[8:], "little"), 1 << 40)
            file.seek(start)
        elif name == b"data" and long_size is not None:
            size = long_size
        yield name, size
        file.seek(start + size + size % 2)
