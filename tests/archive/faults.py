"""Every command that writes, and running one in a forked process that meets a fault."""

import logging
import os
import resource
import shutil
import signal
import sys
import traceback
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

import sidtool
from sidtool.cli.main import run
from tests.archive.world import files_under, matrices
from tests.archive.world import sidtool as must

WRITERS = {  # {w} is the world. The last word is the output, under out/.
    "extract": "extract --jobs 1 {w}/enroll out/x.h5",
    "train": "train --jobs 1 --mixtures 1 {w}/enroll.h5 out/x.h5",
    "score": "score --jobs 1 {w}/models.h5 {w}/test.h5 out/x.h5",
    "rescore": "rescore --jobs 1 --delta inf {w}/scores.h5 {w}/models.h5 {w}/test.h5 out/x.h5",
    "group": "group --jobs 1 {w}/enroll.h5 {w}/test.h5 out/x.h5",
    "crossval": "crossval --jobs 1 --mixtures 1 --folds 2 {w}/enroll.h5 out/x.h5",
    "normalise": "normalise eight.h5 out/x.h5",
    "fuse": "fuse normalised.h5 normalised.h5 out/x.h5",
    "enroll": "enroll --jobs 1 {w}/test out/x.h5",
    "compare": "compare --jobs 1 --trials pairs --root {w}/test out/x.h5",
    "diarize": "diarize --jobs 1 {w}/test --output out/x.rttm",
    "diarize picture": "diarize --jobs 1 -o /dev/null {w}/test --picture out/x.svg",
    "cluster": "cluster --jobs 1 {w}/test --data out/x",
    "merge": "merge 1.h5 2.h5 out/x.h5",
    "import": "import kaldi out/x.h5",
    "import vectors": "import --utt2spk alone vectors.npy out/x.h5",
    "import scores": "import --utt2spk kaldi/utt2spk scores.txt out/x.h5",
    "select": "select {w}/enroll.h5 out/x.toml",
    "evaluate": "evaluate {w}/scores.h5 --paper --report out/x.html",
    "export scores": "export {w}/scores.h5 out/x.csv",
    "export features": "export {w}/test.h5 out/x",
    "report": "report --jobs 1 report.toml {w} out/x.html",
    "prepare": "prepare synthetic --jobs 1 --speakers 1 out/x",
    "subset": "subset --jobs 1 {w}/test out/x",
    "simulate": "simulate --jobs 1 {w}/test out/x",
}
EIGHT = [  # Scores against as many speakers as a cohort needs: one for each test utterance.
    "export {w}/test.h5 kaldi",
    "import --utt2spk alone kaldi alone.h5",
    "train --mixtures 1 alone.h5 models.h5",
    "score --allow-overlap models.h5 alone.h5 eight.h5",
]
INPUTS = {
    "normalise": EIGHT,
    "fuse": [*EIGHT, "normalise eight.h5 normalised.h5"],
    "enroll": ["enroll --jobs 1 {w}/enroll old/x.h5"],
    "merge": [f"extract --jobs 1 --shard {n}/2 {{w}}/enroll {n}.h5" for n in (1, 2)],
    "import": ["export {w}/test.h5 kaldi"],
    "import scores": ["export {w}/test.h5 kaldi", "export {w}/scores.h5 scores.txt"],
}
REPORT = """
title = "A report"
[[section]]
title = "Rates"
caption = "Of one system."
rows = [{ name = "A", scores = "scores.h5" }]
columns = { trials = ["single"] }
"""
SLOW = (
    "enroll",
    "compare",
    "evaluate",
    "report",
    "prepare",
    "diarize picture",
)  # Left to tests/slow.
PACKAGE = os.path.dirname(sidtool.__file__)


@dataclass
class Outcome:
    status: int
    err: str


def forked(words, prepare):
    """Run a command line in a new process, after `prepare()` there."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        status = 99
        try:
            os.dup2(writer, 2)
            sys.stderr = open(2, "w")  # noqa: SIM115
            sys.unraisablehook = sys.__unraisablehook__
            signal.signal(signal.SIGINT, signal.default_int_handler)
            sys.stdout = open(os.devnull, "w")  # noqa: SIM115
            logging.disable()
            prepare()
            status = run(["--quiet", *words])
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stderr.flush()
            os._exit(status)
    os.close(writer)
    with open(reader) as pipe:
        err = pipe.read()
    return Outcome(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), err)


def at_each_moment(action):
    """Call `action` at each line of sidtool's that runs once it has turned to its output."""
    writing = False

    def trace(frame, event, _):
        nonlocal writing
        if not frame.f_code.co_filename.startswith(PACKAGE) or frame.f_code is run.__code__:
            return None
        writing = writing or frame.f_code.co_name == "_draft"
        if writing and event == "line":
            action(frame)
        return trace

    sys.settrace(trace)


class Writer:
    """One of `WRITERS`, in the current folder, about to replace an older output."""

    def __init__(self, name, world):
        def words(line):
            return [word.format(w=world) for word in line.split()]

        self.words, self.out = words(WRITERS[name]), Path("out")
        Path("old").mkdir()
        Path("report.toml").write_text(REPORT)
        Path("pairs").write_text("1 bob/2.wav bob/2.wav\n")
        ids = matrices(world / "test.h5")
        Path("alone").write_text("".join(f"{key} {key}\n" for key in ids), encoding="utf-8")
        np.save("vectors.npy", np.eye(len(ids)))
        for line in INPUTS.get(name, []):
            must(*words(line))
        self.restore()
        self.moments = self._run_and_count()
        self.new = files_under(self.out)
        output = Path(self.words[-1])
        if output.suffix == ".h5" and name != "enroll":
            with h5py.File(shutil.copy(output, "old"), "r+") as file:
                file.attrs["older"] = True
        elif output.suffix != ".h5" and output.is_file():
            Path("old", output.name).write_text("# Older.\n")
        self.old = files_under(Path("old"))
        assert self.old != self.new

    def _run_and_count(self):
        """For each moment, whether it is in the code that makes writes atomic."""
        moments = []
        before = sys.gettrace()
        at_each_moment(lambda frame: moments.append(frame.f_code.co_filename.endswith("files.py")))
        try:
            must(*self.words)
        finally:
            sys.settrace(before)
        return np.array(moments)

    def restore(self):
        shutil.rmtree(self.out, ignore_errors=True)
        shutil.copytree("old", self.out)

    def spread(self, count):
        """About `count` moments: half over the whole run, half where files change places."""
        pools = np.arange(len(self.moments)), np.flatnonzero(self.moments)
        picks = (pool[np.linspace(0, len(pool) - 1, count // 2 + 1, dtype=int)] for pool in pools)
        return sorted(set(np.concatenate(list(picks)).tolist()))

    def signalled(self, number, moment):
        """Run from the old state, with a signal at that moment, or as it returns if sooner."""
        left = iter(range(moment))

        def tick(_):
            if next(left, None) is None:
                sys.settrace(None)
                os.kill(os.getpid(), number)

        self.restore()
        return forked(self.words, lambda: at_each_moment(tick))

    def short_of_room(self, size):
        """Run from the old state, where no file can grow past `size` bytes."""
        self.restore()
        return forked(self.words, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))

    def is_whole(self):
        """Whether a folder is the old one or the new; or else each file, as a report has many."""
        left = files_under(self.out)
        if Path(self.words[-1]).suffix:
            names = left.keys() | self.old.keys()
            return all(left.get(name) in (self.old.get(name), self.new[name]) for name in names)
        return left in (self.old, self.new)

    def drafts(self):
        return list(self.out.rglob(".*.partial"))


def check_kills(writer, count):
    """After kill -9 the output is the old one or the new; a rerun clears up and succeeds."""
    seen = set()
    for moment in reversed(writer.spread(count)):
        if writer.signalled(signal.SIGKILL, moment).status == -signal.SIGKILL:
            assert writer.is_whole(), moment
            if writer.drafts() and "a draft" not in seen:
                seen.add("a draft")
                must(*writer.words)
                assert files_under(writer.out) == writer.new and not writer.drafts()
    assert "a draft" in seen


def check_interrupts(writer, count):
    """Ctrl-C says nothing, and leaves the old output or the new."""
    statuses = set()
    for moment in writer.spread(count):
        outcome = writer.signalled(signal.SIGINT, moment)
        statuses.add(outcome.status)
        assert outcome.status == 0 or not outcome.err.strip(), outcome.err
        assert writer.is_whole(), moment
    assert statuses - {0} == {130}


def check_full_disks(writer, count):
    """However late the disk fills: one line, the old output, and no draft."""
    largest = max(map(len, writer.new.values()))
    for size in np.linspace(largest - 1, 0, count, endpoint=False, dtype=int).tolist():
        outcome = writer.short_of_room(size)
        errors = outcome.err.partition("sidtool: error: ")[2].splitlines()
        assert outcome.status == 1 and len(errors) == 1 and "Traceback" not in outcome.err, outcome
        assert "File too large" in errors[0] and "out/x" in errors[0], outcome
        assert files_under(writer.out) == writer.old and not writer.drafts()
