"""The commands, code and links of the README and the manual's pages work."""

import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np

import sidtool
from sidtool import download
from sidtool.corpus.audio import read_audio
from sidtool.corpus.writer import write_wav

NUMBER = re.compile(r"-?\d+\.\d")


def first_screen(manual):
    """The README's session: each command's arguments, and the output that is shown for it."""
    (session,) = manual.blocks("README.md", "console")
    parts = [part.partition("\n") for part in session.split("$ sidtool ")[1:]]
    return [(shlex.split(command), shown.removesuffix("...\n")) for command, _, shown in parts]


def test_the_readmes_first_screen_is_real_output(manual, cli, readers, campplus, monkeypatch):
    """Scores and times may move a little between processors, so only their places are compared."""
    monkeypatch.setenv("SIDTOOL_NETWORK", str(campplus))
    for name, reader in {"Ann": "f4323", "Bo": "m4572", "Cleo": "f1088"}.items():
        shutil.copytree(readers.corpora / "chapters48/enroll" / reader, f"known/{name}")
    sources = {
        "call.wav": readers.files("f4323", "chapters48/test")[0],
        "stranger.wav": readers.files("f1585", "chapters48/test")[0],
        "meeting.wav": readers.corpora / "talks/talk1.opus",
    }
    for name, source in sources.items():
        write_wav(name, read_audio(str(source), rate=16000).samples[: 19 * 16000], 16000)
    for command, shown in first_screen(manual):
        assert NUMBER.sub("#", cli(*command)).startswith(NUMBER.sub("#", shown))


def test_the_readmes_first_screen_runs_with_no_network(manual, cli, everyday):
    _, identified, turns = (cli(*command) for command, _ in first_screen(manual))
    assert [line.split()[1] for line in identified.splitlines()] == ["Ann", "unknown"]
    assert all(name in turns for name in ("Ann", "Bo", "unknown1"))


def test_the_readmes_experiment_runs(manual, voices, project):
    voices.folder(Path("known"), range(4))
    voices.folder(Path("test"), range(4), [4])
    printed = manual.follow("README.md")[-1]
    assert "pfs" in printed and "2best" in printed
    targets = re.findall(r"^([a-z-]+):", (project / "Makefile").read_text(), re.MULTILINE)
    assert {target for (target,) in manual.commands("README.md", "make")} <= set(targets)


def test_the_everyday_page(manual, cli, everyday, project):
    page = "docs/identify.md"
    _, identified, verified, compared, *_ = manual.follow(page)
    assert "\tAnn\t" in identified and "\taccepted\t" in verified and "different" in compared
    Path("more/Anne").mkdir(parents=True)
    write_wav(
        "more/Anne/1.wav", np.split(read_audio("meeting.wav", rate=16000).samples[:], 4)[0], 16000
    )
    text, enrolled = (project / page).read_text(), []
    for edit in re.findall(r"\| `sidtool (enroll [^`]+)`", text):
        cli(*edit.split())
        enrolled.append(" ".join(json.loads(cli("info", "--json", "people.h5"))["enrolled"]))
    assert enrolled == [
        *("Ann Anne Bo Cleo", "Ann Anne Bob Cleo", "Ann Bob Cleo", "Ann Bob Cleo"),
        *("Ann Bob", "Ann Bo Cleo"),
    ]
    assert download.ADDRESS in text


def test_the_back_ends_page(manual, voices, toy, monkeypatch):
    monkeypatch.setenv("SIDTOOL_NETWORK", str(toy))
    for part, sentences in (("all", range(5)), ("enroll", range(4)), ("test", [4])):
        voices.folder(Path("data", part), range(5), sentences)
    assert "fused" in manual.follow("docs/back-ends.md")[-1]


def test_the_python_chain_runs(manual, voices, capsys):
    voices.folder(Path("known"), range(3))
    voices.folder(Path("test"), range(3), [4])
    manual.run_python("docs/commands.md")
    assert float(capsys.readouterr().out) == 100


def test_the_api_reference_has_every_name_of_the_package(project):
    page = (project / "docs/api.md").read_text()
    assert [name for name in sidtool.__all__ if f"::: sidtool.{name}\n" not in page] == []


def test_the_readme_leads_to_every_page(project):
    """`make docs` checks that each link leads somewhere."""
    readme = (project / "README.md").read_text()
    pages = [page.relative_to(project).as_posix() for page in project.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []
