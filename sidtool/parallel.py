"""The one worker pool.

Matrix products run on one thread each and work is cut up without regard to the number of
workers, so results never depend on `jobs`.
"""

import fcntl
import os
import pickle
import select
import signal
import struct
import sys
import threading
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

from threadpoolctl import threadpool_limits

from sidtool.errors import SidtoolError

T = TypeVar("T")
R = TypeVar("R")

AHEAD = 2  # Items for each worker that may be started before their results are wanted.
PIPE_BYTES = 1 << 20
HEAP_BYTES = 30 << 20  # Just under the most that glibc adapts to.

_NUMBER = struct.Struct("Q")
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
    if hasattr(_worker, "busy"):
        yield from map(function, items)
        return
    # Once it has freed a block this large, glibc keeps smaller ones for use again, instead of
    # mapping fresh pages for every temporary array.
    bytes(HEAP_BYTES)
    workers = min(jobs or usable_cores(), len(items))
    # Forked processes scale best; threads serve where forking is not safe.
    pool = _serial if workers < 2 else _processes if sys.platform == "linux" else _threads
    with threadpool_limits(1), closing(pool(function, items, workers)) as results:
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
    from concurrent.futures import Future, ThreadPoolExecutor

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
    """Workers take items' numbers from one pipe, and each answers on a pipe of its own.

    So a worker's death, even in the middle of an answer, is just the end of a file. The standard
    library's pools share one pipe for answers, and then wait for the rest of it for ever.
    """
    with ExitStack() as stack:
        orders, lifeline = os.pipe(), os.pipe()
        for descriptor in (*orders, *lifeline):
            stack.callback(os.close, descriptor)
        answers = select.poll()
        for _ in range(workers):
            pipe = _fork(lambda index: function(items[index]), orders[0], lifeline, stack)
            answers.register(pipe, select.POLLIN)
        done: dict[int, tuple[R, BaseException | None]] = {}
        ordered = 0
        for wanted in range(len(items)):
            while ordered < min(len(items), wanted + 1 + AHEAD * workers):
                os.write(orders[1], _NUMBER.pack(ordered))
                ordered += 1
            while wanted not in done:
                for pipe, _ in answers.poll():
                    (size,) = _NUMBER.unpack(_receive(pipe, _NUMBER.size))
                    index, outcome = pickle.loads(_receive(pipe, size))
                    done[index] = outcome
            result, error = done.pop(wanted)
            if error is not None:
                raise error
            yield result


def _fork(
    run: Callable[[int], Any], orders: int, lifeline: tuple[int, int], stack: ExitStack
) -> int:
    """Start a worker, which `stack` ends, and give the pipe of its answers."""
    ours, theirs = os.pipe()
    stack.callback(os.close, ours)
    with suppress(OSError):  # Only a matter of speed.
        fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    sys.stdout.flush()
    sys.stderr.flush()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # Until both sides are ready.
    try:
        if not (worker := os.fork()):
            _work(run, orders, theirs, lifeline)
        stack.callback(_end, worker)
    finally:
        os.close(theirs)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return ours


def _end(worker: int) -> None:
    with suppress(ProcessLookupError, ChildProcessError):  # The caller may reap its children.
        os.kill(worker, signal.SIGKILL)
        os.waitpid(worker, 0)


def _receive(pipe: int, size: int) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        if not (count := os.readv(pipe, [rest])):
            raise SidtoolError("a worker was killed, perhaps for memory; try fewer --jobs")
        rest = rest[count:]
    return data


def _work(
    run: Callable[[int], Any], orders: int, answers: int, lifeline: tuple[int, int]
) -> NoReturn:
    """A worker's whole life. It never returns, so it never flushes or closes its parent's files."""
    try:
        _worker.busy = True
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        os.close(lifeline[1])
        outbox: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=_die_with_parent, args=(lifeline[0],)).start()
        threading.Thread(target=_send, args=(outbox, answers)).start()
        while True:
            (index,) = _NUMBER.unpack(os.read(orders, _NUMBER.size))
            try:
                answer = pickle.dumps((index, (run(index), None)), pickle.HIGHEST_PROTOCOL)
            except Exception as error:
                if not isinstance(error, SidtoolError):
                    error.add_note("".join(["In a worker:\n", *traceback.format_exception(error)]))
                answer = pickle.dumps((index, (None, error)))
            outbox.put(answer)
    finally:
        os._exit(1)


def _send(outbox: "SimpleQueue[bytes]", answers: int) -> None:
    """Answers wait here for a busy parent, while the worker goes on."""
    with suppress(BrokenPipeError), open(answers, "wb") as pipe:
        while True:
            answer = outbox.get()
            pipe.writelines([_NUMBER.pack(len(answer)), answer])
            pipe.flush()


def _die_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)  # Nothing is ever written: this returns when the parent's end closes.
    os._exit(1)
