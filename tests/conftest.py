"""Fixtures for all tests: the command line, real corpora, and a small synthetic experiment."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from sidtool.cli.main import run

pytest_plugins = [
    "tests.archive.world",
    "tests.fixtures.archives",
    "tests.fixtures.chain",
    "tests.fixtures.manual",
    "tests.fixtures.people",
    "tests.fixtures.voices",
]

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def no_download(tmp_path_factory):
    """A test that wants a speaker network names one, and the user's own cache stays as it is."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIDTOOL_NETWORK", "none")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.delenv("EXP", raising=False)  # `make test` exports its own, and tests run make too.
        yield


@dataclass
class Result:
    status: int
    out: str
    err: str


class Cli:
    """Runs `sidtool` in this process."""

    def __init__(self, capture):
        self.capture = capture

    def run(self, *arguments):
        self.capture.readouterr()
        status = run([str(argument) for argument in arguments])
        return Result(status, *self.capture.readouterr())

    def __call__(self, *arguments):
        """The standard output of a command that must succeed."""
        result = self.run(*arguments)
        assert result.status == 0, result.err
        return result.out

    def error(self, *arguments):
        """The error message of a command that must fail."""
        result = self.run(*arguments)
        assert result.status != 0, result.out
        _, marker, message = result.err.partition("sidtool: error: ")
        assert marker, result.err
        return message.strip()


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("SIDTOOL_CORPORA", ROOT.parent / "shared" / "corpora"))
    if not (folder / "phone420").is_dir():
        pytest.skip("no real speech: set SIDTOOL_CORPORA (see data/README.md)")
    return folder


@pytest.fixture(scope="session")
def project():
    return ROOT


@pytest.fixture
def random():
    return np.random.default_rng(0)
