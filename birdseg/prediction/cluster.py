"""The workers of a Dask cluster. They read the audio themselves, and send back what they find."""

import json
import logging
import os
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import birdseg
from birdseg.errors import BirdsegError
from birdseg.models.model import Model
from birdseg.models.model_file import load_model, model_from
from birdseg.prediction.analysis import analysed, description
from birdseg.prediction.bundles import bundles
from birdseg.prediction.inputs import Input
from birdseg.prediction.messages import Message, Order
from birdseg.prediction.store import Outcome

try:
    import dask
    import distributed
except ImportError:
    raise BirdsegError("--scheduler needs Dask: pip install 'dask[distributed]'") from None

TASKS_PER_THREAD = 3  # under way at once, which bounds the results that the cluster holds


class Cluster:
    def __init__(self, order: Order, scheduler: str) -> None:
        self._order, self._address = order, scheduler
        self._model = description(load_model(order.model_path, "cpu"), order.model_path)
        self._model_bytes = order.model_path.read_bytes()
        for name in "distributed", "distributed.client":  # their errors are raised too
            logging.getLogger(name).setLevel(logging.CRITICAL)
        address = _address_of(scheduler)
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except OSError as error:
            raise BirdsegError(f"{scheduler}: no Dask scheduler answers there ({error})") from None

    def model(self) -> dict[str, Any]:
        return self._model

    def analyse(self, inputs: Sequence[Input]) -> Iterator[tuple[Input, Message]]:
        try:
            if not (threads := self._threads()) and inputs:
                print(f"Waiting for workers to join {self._address}", file=sys.stderr)
            suspects = yield from self._run(bundles(inputs, max(1, threads)))
            for item in suspects:  # one at a time, as a crash takes a worker's other tasks with it
                if (yield from self._run([[item]])):
                    yield item, Outcome("failed", "its analysis crashed")
        except (CancelledError, OSError) as error:
            raise BirdsegError(
                f"{self._address}: lost the scheduler; repeat the command to resume"
            ) from error

    def close(self) -> None:
        self._client.close()

    def _run(
        self, waiting: Iterable[list[Input]]
    ) -> Generator[tuple[Input, Message], None, list[Input]]:
        """Returns the files of any task that was on several workers as they died."""
        client, waiting, suspects = self._client, iter(waiting), list[Input]()
        # As a task, the model can be sent again if every worker that held it is lost.
        model = client.submit(bytes, self._model_bytes, pure=False)
        running: dict[Any, list[Input]] = {}
        finished = distributed.as_completed(loop=client.loop)
        while True:
            room = TASKS_PER_THREAD * max(1, self._threads()) - len(running)
            for bundle in islice(waiting, max(0, room)):
                task = birdseg.__version__, model, self._order, [item.source for item in bundle]
                running[future := client.submit(_findings, *task, pure=False)] = bundle
                finished.add(future)
            if not running:
                return suspects
            bundle = running.pop(future := next(finished))
            try:
                findings = future.result()
            except distributed.KilledWorker:
                suspects += bundle
                continue
            except (BirdsegError, CancelledError):
                raise
            except Exception as error:  # such as birdseg not being installed there
                raise BirdsegError(f"{self._address}: a task failed: {error!r}") from None
            for item, messages in zip(bundle, findings, strict=True):
                yield from ((item, message) for message in messages)

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())


def _address_of(scheduler: str) -> str:
    """Checked here, as a Client that is given a bad one takes a minute to close."""
    try:
        if scheduler.lower().endswith(".json"):
            scheduler = json.loads(Path(scheduler).read_bytes())["address"]
        distributed.comm.get_address_host_port(scheduler)
    except (ValueError, KeyError, TypeError):
        raise BirdsegError(
            f"{scheduler}: neither an address such as tcp://127.0.0.1:8786, nor a scheduler file"
        ) from None
    if scheduler.startswith("tls:") and not dask.config.get("distributed.comm.tls.ca-file"):
        raise BirdsegError(f"{scheduler}: Dask's configuration names no TLS certificates")
    return scheduler


def _findings(version: str, data: bytes, order: Order, paths: list[str]) -> list[list[Message]]:
    """On a worker: each recording's messages."""
    if version != birdseg.__version__:
        raise BirdsegError(f"a worker has birdseg {birdseg.__version__}, and this is {version}")
    if unseen := [path for path in paths if not os.path.isdir(os.path.dirname(path))]:
        raise BirdsegError(f"{unseen[0]}: a worker can't see it; mount it at that path everywhere")
    findings: list[list[Message]] = [[]]
    for message in analysed(_loaded(data, order), paths, order.channel, threads=1):
        findings[-1].append(message)
        if isinstance(message, Outcome):
            findings.append([])
    return findings[:-1]


@lru_cache(maxsize=1)
def _loaded(data: bytes, order: Order) -> Model:
    return model_from(data, order.model_path, order.engine)
