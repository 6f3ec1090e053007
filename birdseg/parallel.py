"""Keeping every core busy."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like map(), on one thread per core, and never far ahead of whoever takes the results.

    NumPy, SciPy and torch release the interpreter lock, and a window per core is faster than one
    window spread over them all.
    """
    cores = torch.get_num_threads()
    workers = workers or cores
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2 or workers == cores == 1:
        yield from map(work, chain(first, items))
        return
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
