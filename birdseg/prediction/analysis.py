"""What a worker process does: turn each recording that it is sent into minutes and an outcome."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

from birdseg.audio import Audio
from birdseg.clock import read_clock
from birdseg.errors import BirdsegError
from birdseg.files import digest_of
from birdseg.models.model import Model
from birdseg.models.model_file import load_model
from birdseg.parallel import ordered_map
from birdseg.prediction.inputs import as_text
from birdseg.prediction.store import Outcome, Packed

REPORT_WINDOWS = 8


def serve(connection: Connection, model_path: Path, channel: int | None) -> None:
    """First sends a description of the model, or the error in loading it."""
    # One thread for each window, so that rounding doesn't depend on how the work is shared.
    torch.set_num_threads(1)
    with suppress(EOFError, ConnectionError):  # the main process has gone
        try:
            model = load_model(model_path)
        except BirdsegError as error:
            connection.send(error)
            return
        connection.send(description(model, model_path))
        while True:
            path, threads = connection.recv()
            for message in analysed(model, path, channel, threads):
                connection.send(message)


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
    model: Model, path: str, channel: int | None, threads: int
) -> Iterator[Packed | float | Outcome]:
    """A float is the share of the file that is done. The outcome comes last."""
    try:
        if os.path.isdir(path):
            os.listdir(path)  # for the reason why it could not be searched
        digest = digest_of(path) if os.path.isfile(path) else ""
        audio, stream, heard = Audio(path, channel), model.syllable_stream(), False
        clock = read_clock(path, audio.comment)
        results = ordered_map(model.analyse, model.front_end.windows(audio), threads)
        for count, result in enumerate(results, 1):
            heard = heard or result.sounding
            yield from map(Packed.of, stream.add(result.frames, result.regions))
            if count % REPORT_WINDOWS == 0:
                yield audio.samples_read / audio.length
        yield from map(Packed.of, stream.finish())
    except Exception as error:  # a damaged file can surface as nearly any exception
        cause = getattr(error, "strerror", None) or str(error).removeprefix(f"{path}: ")
        yield Outcome("failed", as_text(cause or type(error).__name__))
        return
    if audio.seconds_read < model.front_end.fft_size / model.front_end.sample_rate:
        remark = "shorter than one frame, so nothing can be found in it"
    else:
        remark = "" if heard else "digital silence"
    yield Outcome(
        "partial" if audio.damage else "ok",
        "; ".join(filter(None, [audio.damage, remark])),
        audio.seconds_read,
        (audio.samples_read - audio.samples_lost) / audio.sample_rate,
        audio.sample_rate,
        audio.channels,
        digest,
        clock,
    )
