"""`birdseg predict` and `birdseg tables`: fill a results folder, and say what is in it."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from tqdm import tqdm

from birdseg.errors import BirdsegError
from birdseg.hardware import chosen_engine, gpu_bytes, physical_cores
from birdseg.output_names import STORE_NAME
from birdseg.prediction.choices import Request, chosen
from birdseg.prediction.exports import write_exports
from birdseg.prediction.inputs import Input, size_of
from birdseg.prediction.messages import Order, Pool
from birdseg.prediction.results import Results
from birdseg.prediction.resuming import still_to_analyse
from birdseg.prediction.store import Outcome, Packed, Store, open_results, open_store
from birdseg.prediction.tables import FILE_NAMES, write_tables
from birdseg.prediction.workers import MOST_PROCESSES, Workers

STATUSES = "ok", "partial", "failed"
MOST_MESSAGES = 20
GPU_BYTES_EACH = 4 << 30  # allowed for a worker's CUDA context and batches


def predict(
    inputs: Sequence[Input],
    out: Path,
    order: Order,
    request: Request,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Returns the exit status."""
    if not (out / STORE_NAME).exists():
        for name in FILE_NAMES:
            if (out / name).exists():
                raise BirdsegError(f"{out / name} would be overwritten; choose another --out")
    with closing(_pool(order, len(inputs), workers, scheduler)) as pool:
        analysis: dict[str, Any] = {"model": pool.model(), "channel": order.channel}
        out.mkdir(parents=True, exist_ok=True)
        with open_store(out) as store:
            _refuse_mixing(store, analysis, out)
            choices = chosen(store, request)
            waiting = still_to_analyse(store, inputs)
            statuses = _analyse(store, pool, waiting)
            pool.close()
            statuses["ok"] += (earlier := len(inputs) - len(waiting))
            results = Results(store, choices)
            if earlier or len(results.recordings) != len(inputs):
                print(f"Given {_counted(statuses)}. {earlier} had been analysed before.")
            return _write(results, out, request) or int(statuses["failed"] > 0)


def rewrite_tables(out: Path, request: Request) -> int:
    with open_results(out) as store:
        return _write(Results(store, chosen(store, request)), out, request)


def _pool(order: Order, files: int, workers: int | None, scheduler: str | None) -> Pool:
    if scheduler:
        from birdseg.prediction.cluster import Cluster

        return Cluster(order, scheduler)
    cores = workers or physical_cores()
    most = min(cores, MOST_PROCESSES)
    if chosen_engine(order.engine) == "gpu":
        most = min(most, max(1, gpu_bytes() // GPU_BYTES_EACH))
    return Workers(order, min(files, workers or most), cores)


def _refuse_mixing(store: Store, analysis: dict[str, Any], out: Path) -> None:
    if not store.execute("SELECT 1 FROM recordings WHERE status != 'failed'").fetchone():
        store.keep_setting("analysis", analysis)
    model, channel = map(store.setting("analysis").get, ("model", "channel"))
    if model["identity"] != analysis["model"]["identity"]:
        cause = f"another model ({model['path']}, {model['identity']})"
    elif channel != analysis["channel"]:
        cause = f"--channel {channel}" if channel else "the mean of the channels"
    else:
        return
    raise BirdsegError(f"{out}: holds results of {cause}; choose another --out")


def _analyse(store: Store, pool: Pool, inputs: Sequence[Input]) -> Counter[str]:
    statuses: Counter[str] = Counter()
    begun: dict[Input, int] = {}
    shares: dict[Input, float] = {}
    layout = "{percentage:3.0f}%|{bar}| {desc} [{elapsed}, {remaining} left]"
    total = sum(map(size_of, inputs))
    with tqdm(total=total, bar_format=layout, smoothing=0.05, disable=None) as progress:
        for item, message in pool.analyse(inputs):
            if item not in begun:
                begun[item] = store.begin()
            if isinstance(message, Packed):
                store.add(begun[item], message)
                continue
            share = min(1.0, message) if isinstance(message, float) else float(bool(message))
            progress.update(int(share * size_of(item)) - int(shares.pop(item, 0) * size_of(item)))
            if isinstance(message, float):
                shares[item] = share
            elif message is None:
                store.discard(begun.pop(item))
            else:
                _finish(store, begun.pop(item), item, message)
                statuses[message.status] += 1
                progress.set_description_str(f"{statuses.total()}/{len(inputs)} files", False)
                if message.status != "ok" and statuses.total() - statuses["ok"] <= MOST_MESSAGES:
                    progress.write(f"{item.name}: {message.status}: {message.message}", sys.stderr)
    return statuses


def _finish(store: Store, recording: int, item: Input, outcome: Outcome) -> None:
    if outcome.status == "failed":  # what came before the failure doesn't count
        store.discard(recording)
        recording = store.begin()
    store.finish(recording, item, outcome)


def _write(results: Results, out: Path, request: Request) -> int:
    syllables = write_tables(results, out, "parquet" in request.formats)
    outcomes = [recording.stored.outcome for recording in results.recordings]
    hours = sum(outcome.analysed_s for outcome in outcomes) / 3600
    length = f"{hours:,.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
    print(
        f"{out} holds {syllables:,} syllables from {length} of audio, in "
        f"{_counted(Counter(outcome.status for outcome in outcomes))}."
    )
    for remark in results.remarks():
        print(remark)
    return write_exports(results, out, request.formats)


def _counted(statuses: Counter[str]) -> str:
    counts = ", ".join(f"{statuses[status]} {status}" for status in STATUSES)
    return f"{statuses.total()} file{'s' * (statuses.total() != 1)}: {counts}"
