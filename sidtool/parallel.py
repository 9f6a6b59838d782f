"""The one worker pool.

Matrix products run on one thread each and work is cut up without regard to the number of
workers, so results never depend on `jobs`.
"""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from sidtool.errors import SidtoolError

T = TypeVar("T")
R = TypeVar("R")

_worker = threading.local()


def usable_cores() -> int:
    """The cores that this process may run on."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[T], R], items: Sequence[T], *, jobs: int | None = None, label: str = ""
) -> Iterator[R]:
    """`function(item)` for each item, in order, with only a few results in memory at once.

    `function` may be a closure over large arrays or open archives: workers inherit it, and only
    its results are copied. Give each item some milliseconds of work. With a `label`, a terminal
    shows progress. A call from inside a worker runs in that worker.
    """
    if hasattr(_worker, "run"):
        yield from map(function, items)
        return
    workers = min(jobs or usable_cores(), len(items))
    with threadpool_limits(1):
        results = _pooled(function, items, workers) if workers > 1 else map(function, items)
        if label and sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its monitor thread would be alive across the fork.
            yield from tqdm(results, desc=label, total=len(items), leave=False, delay=0.5)
        else:
            yield from results


def _pooled(function: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    pool = _executor(lambda index: function(items[index]), workers)
    pending: deque[Future[R]] = deque()
    try:
        for index in range(len(items)):
            pending.append(pool.submit(_run, index))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise SidtoolError("a worker was killed, perhaps for memory; try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _executor(run: Callable[[int], Any], workers: int) -> Executor:
    """Forked processes, which scale best; threads where forking is not safe."""
    if sys.platform == "linux":
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        return ProcessPoolExecutor(workers, get_context("fork"), _start_process, (run,))
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "run", run))


def _start_process(run: Callable[[int], Any]) -> None:
    _worker.run = run
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback.
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    from multiprocessing import parent_process

    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _run(index: int) -> Any:
    return _worker.run(index)
