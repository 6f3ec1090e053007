"""Keeping every core busy."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice
from threading import current_thread
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from birdseg.hardware import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
_THREAD_NAME = "birdseg"


def ordered_map(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like map(), on one thread per core, and never far ahead of whoever takes the results.

    NumPy, SciPy and the networks release the interpreter lock, and a window per core is faster
    than one window spread over them all. Within another such map, the cores are busy already.
    """
    workers = 1 if current_thread().name.startswith(_THREAD_NAME) else workers or thread_count()
    items = iter(items)
    first = list(islice(items, 2 if workers > 1 else 0))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pending: deque[Future[Result]] = deque()
    with _libraries_on_one_thread():
        pool = ThreadPoolExecutor(workers, _THREAD_NAME)
        try:
            for item in chain(first, items):
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def _libraries_on_one_thread() -> Iterator[None]:
    if torch := sys.modules.get("torch"):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
    try:
        with _thread_pools().limit(limits=1):
            yield
    finally:
        if torch:
            torch.set_num_threads(threads)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
