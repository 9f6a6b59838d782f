"""The one worker pool.

Matrix products run on one thread each and work is cut up without regard to the number of
workers, so results never depend on `jobs`.
"""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import lru_cache
from multiprocessing import get_context, parent_process
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from sidtool.cores import usable_cores
from sidtool.errors import SidtoolError

T = TypeVar("T")
R = TypeVar("R")

AHEAD = 3  # Items for each worker that may be started before their results are wanted.
HEAP_BYTES = 30 << 20  # Just under the most that glibc adapts to.

_worker = threading.local()


class _OneBlasThread:
    """While any thread is inside it, matrix products use one core; then all is as it was."""

    def __init__(self) -> None:
        self._lock, self._users, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._restore.enter_context(_libraries(len(sys.modules)).limit(limits=1))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore.close()


@lru_cache(maxsize=1)
def _libraries(_modules: int) -> ThreadpoolController:
    """The search for them takes a millisecond, and only an import can add one."""
    return ThreadpoolController()


one_blas_thread = _OneBlasThread()


def ordered_map(
    function: Callable[[T], R],
    items: Sequence[T],
    *,
    jobs: int | None = None,
    label: str = "",
    threads: bool = False,
) -> Iterator[R]:
    """`function(item)` for each item, in order, with only a few results in memory at once.

    `function` may be a closure over large arrays or open archives: workers inherit it, and only
    its results are copied. Give each item some milliseconds of work. With a `label`, a terminal
    shows progress. A call from inside a worker runs in that worker. With `threads`, the workers
    are threads, for work that cannot survive a fork.
    """
    if hasattr(_worker, "busy"):
        yield from map(function, items)
        return
    # Once it has freed a block this large, glibc keeps smaller ones for use again, instead of
    # mapping fresh pages for every temporary array.
    bytes(HEAP_BYTES)
    workers = min(jobs or usable_cores(), len(items))
    # Forked processes scale best; threads serve where forking is not safe.
    forks = sys.platform == "linux" and not threads
    pool = _serial if workers < 2 else _processes if forks else _threads
    with one_blas_thread, closing(pool(function, items, workers)) as results:
        if label and sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its monitor thread would be alive across the fork.
            yield from tqdm(results, desc=label, total=len(items), leave=False, delay=0.5)
        else:
            yield from results


def _serial(function: Callable[[T], R], items: Sequence[T], _: int) -> Generator[R, None, None]:
    yield from map(function, items)


def _threads(
    function: Callable[[T], R], items: Sequence[T], workers: int
) -> Generator[R, None, None]:
    pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_worker, "busy", True))
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > AHEAD * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _processes(
    function: Callable[[T], R], items: Sequence[T], workers: int
) -> Generator[R, None, None]:
    """Each worker has a pipe of its own, so its death, even in mid-answer, is just the end of it.

    `ProcessPoolExecutor` shares one pipe for answers, and then waits for the rest for ever.
    """
    with ExitStack() as stack:
        load = {_start(lambda index: function(items[index]), stack): 0 for _ in range(workers)}
        done: dict[int, tuple[R, Exception | None]] = {}
        ordered = 0
        for wanted in range(len(items)):
            try:
                while ordered < min(len(items), wanted + AHEAD * workers):
                    idlest = min(load, key=load.__getitem__)
                    idlest.send(ordered)
                    load[idlest] += 1
                    ordered += 1
                while wanted not in done:
                    ready = wait(load)
                    for pipe in (one for one in load if one in ready):
                        index, done[index] = pipe.recv()
                        load[pipe] -= 1
            except (EOFError, OSError):
                cause = "a worker was killed, perhaps for memory; try fewer --jobs"
                raise SidtoolError(cause) from None
            result, error = done.pop(wanted)
            if error is not None:
                raise error
            yield result


def _start(run: Callable[[int], Any], stack: ExitStack) -> Connection:
    """Fork a worker, which `stack` ends, and give its pipe."""
    context = get_context("fork")
    ours, theirs = context.Pipe()
    stack.enter_context(ours)
    worker = context.Process(target=_work, args=(run, theirs), daemon=True)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Until both sides are ready.
    try:
        worker.start()
        stack.callback(worker.join)
        stack.callback(worker.kill)
    finally:
        theirs.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return ours


def _work(run: Callable[[int], Any], pipe: Connection) -> None:
    _worker.busy = True
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    threading.Thread(target=_die_with_parent, daemon=True).start()
    sender = ThreadPoolExecutor(1)  # Answers wait here for a busy parent, while the work goes on.
    with suppress(EOFError, ConnectionError):
        while True:
            index = pipe.recv()
            try:
                answer = pickle.dumps((index, (run(index), None)), pickle.HIGHEST_PROTOCOL)
            except Exception as error:
                if not isinstance(error, SidtoolError):
                    error.add_note("".join(["In a worker:\n", *traceback.format_exception(error)]))
                answer = pickle.dumps((index, (None, error)))
            sender.submit(pipe.send_bytes, answer)


def _die_with_parent() -> None:
    parent = parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
