"""Turning recordings into minutes and an outcome each, in a worker here or on a cluster."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from birdseg.audio import Audio
from birdseg.clock import read_clock
from birdseg.errors import EngineError
from birdseg.files import digest_of
from birdseg.models.model import Model, WindowResult
from birdseg.prediction.inputs import as_text
from birdseg.prediction.messages import Message
from birdseg.prediction.store import Outcome, Packed
from birdseg.spectrogram import Window

REPORT_WINDOWS = 16


def description(model: Model, path: Path) -> dict[str, Any]:
    return {
        "identity": model.identity,
        "path": as_text(os.path.abspath(path)),
        "segmenter": model.segmenter.name,
        "classes": model.classes,
        "front_end": asdict(model.front_end),
        "thresholds": asdict(model.thresholds),
        "calibration": model.calibration and asdict(model.calibration),
        "region": model.region,
    }


def analysed(
    model: Model, paths: Sequence[str], channel: int | None, threads: int
) -> Iterator[Message]:
    """Each recording's messages in turn. Their windows go to the model as one stream."""
    done = 0
    try:
        for message in _together(model, paths, channel, threads):
            done += isinstance(message, Outcome)
            yield message
    except EngineError:
        raise
    except Exception as error:  # a damaged file can surface as nearly any exception
        if len(paths) > 1:  # the stream reads ahead, so any of the rest may be at fault
            yield None
            for path in paths[done:]:
                yield from analysed(model, [path], channel, threads)
            return
        cause = getattr(error, "strerror", None) or str(error).removeprefix(f"{paths[0]}: ")
        yield Outcome("failed", as_text(cause or type(error).__name__))


def _together(
    model: Model, paths: Sequence[str], channel: int | None, threads: int
) -> Iterator[Message]:
    owners: deque[_Recording] = deque()  # of the windows that the model has taken

    def windows() -> Iterator[Window]:
        for path in paths:
            recording = _Recording(model, path, channel)
            for window in model.front_end.windows(recording.audio):  # there is at least one
                owners.append(recording)
                yield window

    current = None
    for result in model.analysed(windows(), threads):
        if current and current is not owners[0]:
            yield from current.finish()
        current = owners.popleft()
        yield from current.add(result)
    if current:
        yield from current.finish()


class _Recording:
    def __init__(self, model: Model, path: str, channel: int | None) -> None:
        if os.path.isdir(path):
            os.listdir(path)  # for the reason why it could not be searched
        self._digest = digest_of(path) if os.path.isfile(path) else ""
        self.audio = Audio(path, channel)
        self._clock = read_clock(path, self.audio.comment)
        self._grid, self._stream = model.front_end.grid, model.syllable_stream()
        self._windows, self._sounding = 0, False

    def add(self, result: WindowResult) -> Iterator[Message]:
        self._windows, self._sounding = self._windows + 1, self._sounding or result.sounding
        yield from map(Packed.of, self._stream.add(result.frames, result.regions))
        if self._windows % REPORT_WINDOWS == 0:
            yield self.audio.samples_read / self.audio.length

    def finish(self) -> Iterator[Message]:
        yield from map(Packed.of, self._stream.finish())
        audio = self.audio
        if audio.seconds_read < self._grid.fft_size / self._grid.sample_rate:
            remark = "shorter than one frame, so nothing can be found in it"
        else:
            remark = "" if self._sounding else "digital silence"
        yield Outcome(
            "partial" if audio.damage else "ok",
            "; ".join(filter(None, [audio.damage, remark])),
            audio.seconds_read,
            (audio.samples_read - audio.samples_lost) / audio.sample_rate,
            audio.sample_rate,
            audio.channels,
            self._digest,
            self._clock,
        )
