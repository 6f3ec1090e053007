"""Worker processes. A decoder that crashes takes only its own worker with it."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from birdseg.errors import BirdsegError
from birdseg.prediction.inputs import Input, size_of
from birdseg.prediction.store import Outcome, Packed

MOST_PROCESSES = 8  # each holds a copy of torch; any more cores go to threads
ATTEMPTS = 2
_ENVIRONMENT = {
    # Or glibc hands each window's arrays back to the system, and faulting them in costs a tenth.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "OMP_NUM_THREADS": "1",
}

# None means that a worker died, and that what it sent of this recording is void.
Message = Packed | float | Outcome | None


@dataclass
class _Worker:
    process: Any
    connection: Any
    is_ready: bool = False
    item: Input | None = None


class Workers:
    """They start at once, as importing torch takes them seconds. This process never does."""

    def __init__(self, model_path: Path, channel: int | None, processes: int, cores: int) -> None:
        self._arguments, self._cores = (model_path, channel), cores
        self._model: dict[str, Any] = {}
        self._workers = [self._started() for _ in range(processes)]

    def model(self) -> dict[str, Any]:
        """Its description."""
        if not self._model:
            self._await_start(self._workers[0])
        return self._model

    def analyse(self, inputs: Sequence[Input]) -> Iterator[tuple[Input, Message]]:
        """Each recording's messages come in order, and end with an outcome."""
        waiting, bytes_left = deque(inputs), sum(map(size_of, inputs))
        deaths: dict[Input, int] = {}
        while waiting or any(worker.item for worker in self._workers):
            for worker in self._workers:
                if waiting and worker.is_ready and not worker.item:
                    worker.item = waiting.popleft()
                    # A file that is most of the remaining work gets most of the cores.
                    share = max(size_of(worker.item) / max(1, bytes_left), 1 / len(self._workers))
                    with suppress(ConnectionError):  # its death shows below
                        worker.connection.send((worker.item.source, round(share * self._cores)))
            active = {w.connection: w for w in self._workers if w.item or not w.is_ready}
            for worker in map(active.__getitem__, wait(list(active))):
                if (item := worker.item) is None:
                    self._await_start(worker)
                    continue
                try:
                    message = worker.connection.recv()
                except (EOFError, OSError):
                    message = self._after_death(worker, item, deaths)
                if message is None:
                    waiting.appendleft(item)
                elif isinstance(message, Outcome):
                    worker.item, bytes_left = None, bytes_left - size_of(item)
                yield item, message

    def close(self) -> None:
        for worker in self._workers:
            _stop(worker)

    def _after_death(self, worker: _Worker, item: Input, deaths: dict[Input, int]) -> Message:
        _stop(worker)
        self._workers[self._workers.index(worker)] = self._started()
        deaths[item] = deaths.get(item, 0) + 1
        if deaths[item] < ATTEMPTS:
            return None
        return Outcome("failed", f"its analysis crashed (exit status {worker.process.exitcode})")

    def _started(self) -> _Worker:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, *self._arguments), daemon=True)
        # A child inherits this, so Ctrl-C finds it deaf even before its first line has run.
        is_main = threading.current_thread() is threading.main_thread()
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN) if is_main else None
        added = _ENVIRONMENT.keys() - os.environ.keys()
        os.environ.update({key: _ENVIRONMENT[key] for key in added})
        try:
            process.start()
        finally:
            for key in added:
                del os.environ[key]
            if is_main:
                signal.signal(signal.SIGINT, handler)
        theirs.close()
        return _Worker(process, ours)

    def _await_start(self, worker: _Worker) -> None:
        try:
            model = worker.connection.recv()
        except (EOFError, OSError):
            raise BirdsegError(
                "a worker died as it started; if memory is short, try fewer --workers"
            ) from None
        if isinstance(model, BirdsegError):
            raise model
        self._model, worker.is_ready = self._model or model, True
        if model["identity"] != self._model["identity"]:
            raise BirdsegError(f"{model['path']}: changed while it was in use")


def _stop(worker: _Worker) -> None:
    worker.process.kill()
    worker.process.join()
    worker.connection.close()


def _serve(*arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # torch's import makes many objects, and no garbage
    from birdseg.prediction.analysis import serve

    gc.freeze()
    gc.enable()
    serve(*arguments)
