"""Worker processes. A decoder that crashes takes only its own worker with it."""

import gc
import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection, wait
from typing import Any

from birdseg.errors import BirdsegError
from birdseg.prediction.bundles import bundles
from birdseg.prediction.inputs import Input, size_of
from birdseg.prediction.messages import Message, Order
from birdseg.prediction.store import Outcome

MOST_PROCESSES = 8  # each has its own model and windows; any more cores go to threads
ATTEMPTS = 2
_ENVIRONMENT = {
    # Or glibc hands each window's arrays back to the system, and faulting them in costs a tenth.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


@dataclass
class _Worker:
    process: Any
    connection: Any
    is_ready: bool = False
    items: deque[Input] = field(default_factory=deque)  # the first is under way


class Workers:
    def __init__(self, order: Order, processes: int, cores: int) -> None:
        self._order, self._cores = order, cores
        self._model: dict[str, Any] = {}
        self._workers = [self._started() for _ in range(processes)]

    def model(self) -> dict[str, Any]:
        if not self._model:
            self._await_start(self._workers[0])
        return self._model

    def analyse(self, inputs: Sequence[Input]) -> Iterator[tuple[Input, Message]]:
        waiting, bytes_left = deque(bundles(inputs, len(self._workers))), sum(map(size_of, inputs))
        deaths: Counter[Input] = Counter()
        while waiting or any(worker.items for worker in self._workers):
            for worker in self._workers:
                if waiting and worker.is_ready and not worker.items:
                    self._send(
                        worker, waiting.popleft(), bytes_left, len(waiting) < len(self._workers)
                    )
            active = {w.connection: w for w in self._workers if w.items or not w.is_ready}
            for worker in map(active.__getitem__, wait(list(active))):
                if not worker.items:
                    self._await_start(worker)
                    continue
                item = worker.items[0]
                try:
                    message = worker.connection.recv()
                except (EOFError, OSError):
                    message = self._after_death(worker, deaths)
                    if message is None:  # alone, so that a second crash shows which is at fault
                        waiting.extendleft([each] for each in reversed(worker.items))
                if isinstance(message, BirdsegError):
                    raise message
                if isinstance(message, Outcome):
                    bytes_left -= size_of(worker.items.popleft())
                yield item, message

    def close(self) -> None:
        for worker in self._workers:
            _stop(worker)

    def _send(
        self, worker: _Worker, bundle: list[Input], bytes_left: int, is_among_last: bool
    ) -> None:
        worker.items.extend(bundle)
        # A file that is most of the remaining work gets most of the cores.
        share = max(sum(map(size_of, bundle)) / max(1, bytes_left), 1 / len(self._workers))
        threads = round(share * self._cores)
        if is_among_last:  # it will take up the cores of workers that run out of files
            threads = min(2 * threads, self._cores)
        with suppress(ConnectionError):  # its death shows when it is next heard from
            worker.connection.send(([item.source for item in bundle], threads))

    def _after_death(self, worker: _Worker, deaths: Counter[Input]) -> Message:
        _stop(worker)
        self._workers[self._workers.index(worker)] = self._started()
        deaths[worker.items[0]] += len(worker.items) == 1
        if deaths[worker.items[0]] < ATTEMPTS:
            return None
        return Outcome("failed", f"its analysis crashed (exit status {worker.process.exitcode})")

    def _started(self) -> _Worker:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._order), daemon=True)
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


def _serve(connection: Connection, order: Order) -> None:
    """First sends a description of the model. An error that it sends ends the run."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.disable()  # imports make many objects, and no garbage
    from birdseg.models.model_file import load_model
    from birdseg.prediction.analysis import analysed, description

    with suppress(EOFError, ConnectionError):  # the main process has gone
        try:
            model = load_model(order.model_path, order.engine)
            gc.freeze()
            gc.enable()
            connection.send(description(model, order.model_path))
            while True:
                paths, threads = connection.recv()
                for message in analysed(model, paths, order.channel, threads):
                    connection.send(message)
        except BirdsegError as error:
            connection.send(error)
