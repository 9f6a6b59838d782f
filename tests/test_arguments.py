"""Every function of the API reference answers a wrong argument with a `SidtoolError`."""

import inspect
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

from sidtool import SidtoolError, enroll
from sidtool.features.pfs import Pfs
from sidtool.steps.evaluate import evaluate
from sidtool.steps.evaluate_turns import evaluate_turns
from sidtool.steps.identify import identify
from sidtool.steps.info import info
from sidtool.steps.merge import merge
from sidtool.steps.subset import subset
from sidtool.steps.train import train

REFERENCE = (Path(__file__).parent.parent / "docs/api.md").read_text(encoding="utf-8")
FUNCTIONS = re.findall(r"^::: (\S+\.[a-z_]+)$", REFERENCE, re.MULTILINE)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_argument_of_a_wrong_type_is_named(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = pkgutil.resolve_name(name)
    parameters = inspect.signature(function).parameters.values()
    named = [one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]
    usual = {
        one.name: Pfs() if one.name == "front_end" else ["x"] if "Seq" in str(one) else "x"
        for one in named
        if one.default is one.empty
    }
    for one in named:
        if "IO[" not in str(one):
            with pytest.raises(SidtoolError, match=f"`{one.name}` must be"):
                function(**usual | {one.name: object()})


def test_text_is_not_taken_for_a_list_of_letters():
    for call in (
        lambda: merge("1.h5", "all.h5"),
        lambda: subset(["data"], "out", regions="dr1"),
        lambda: train("features.h5", "models.h5", columns="pfs1"),
    ):
        with pytest.raises(SidtoolError, match="must be a list"):
            call()


def test_wrong_contents_and_missing_files(tmp_path):
    with pytest.raises(SidtoolError, match="`seed` must be at least 0"):
        train("features.h5", "models.h5", seed=-1)
    with pytest.raises(SidtoolError, match="`top` must be a list"):
        evaluate("scores.h5", top=2)
    with pytest.raises(SidtoolError, match="`rename` must be a dict from text to text"):
        enroll(None, "people.h5", rename={"Ann": 2})
    with pytest.raises(SidtoolError, match="absent"):
        evaluate_turns(tmp_path / "absent.rttm", tmp_path / "absent.rttm")


def test_numpys_numbers_and_arrays_are_stored_as_plain_ones(world, tmp_path):
    columns = np.array(["pfs1", "pfs2"])
    train(world / "enroll.h5", tmp_path / "m.h5", seed=np.int64(3), columns=columns, jobs=1)
    found = info(tmp_path / "m.h5")
    assert (found["config"]["seed"], found["columns"]) == (3, ["pfs1", "pfs2"])


def test_audio_may_be_lists_and_numbers_may_be_numpys(people, voices):
    files = [voices.file(0), voices.file(1)]
    found = identify(people, files, top=np.int64(1), channel=0, jobs=1)
    assert found == identify(people, *files, top=1, jobs=1)
    assert [one.path for one in found] == list(map(str, files))
    with pytest.raises(SidtoolError, match="`audio` must be a path"):
        identify(people, [3])
