"""The manual's commands, code and links work."""

import json
import re
import shlex
import sys

from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import write_wav
from sidtool.features import FRONT_ENDS
from sidtool.models import BACK_ENDS


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def record(folder, sentences, speakers=12):
    for number in range(speakers):
        for sentence in sentences:
            path = folder / f"person{number}" / f"{sentence}.wav"
            write_wav(path, call(make_voice(number), sentence), 8000)


def test_the_readme_commands_run(cli, project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "known", range(5))
    record(tmp_path / "test", [5])
    write_wav("call.wav", call(make_voice(3), 6, seconds=8), 8000)
    lines = "".join(code_blocks(project / "README.md", "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("sidtool ")]
    printed = {command[1]: cli(*command[1:]) for command in commands}
    assert printed["identify"].split("\t")[1] == "person3"
    assert "pfs" in printed["evaluate"] and "2best" in printed["evaluate"]
    targets = re.findall(r"^([a-z-]+):", (project / "Makefile").read_text(), re.MULTILINE)
    assert {line.split()[1] for line in lines if line.startswith("make ")} <= set(targets)


def test_the_python_chain_runs(project, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "known", range(5), speakers=3)
    record(tmp_path / "test", [5], speakers=3)
    (code,) = code_blocks(project / "docs/commands.md", "python")
    exec(code, {})
    assert float(capsys.readouterr().out) == 100


def test_the_example_front_end_and_back_end_work(cli, project, tmp_path, monkeypatch):
    from sidtool.cli import extract, train

    examples = code_blocks(project / "docs/extending.md", "python")
    for registry, name, code in zip(
        (FRONT_ENDS, BACK_ENDS), ("cepstrum", "centroid"), examples, strict=True
    ):
        (tmp_path / f"{name}.py").write_text(code)
        monkeypatch.setitem(registry.entries, name, f"{name}:{name.title()}")
    monkeypatch.syspath_prepend(tmp_path)
    for module in (extract, train):  # Their options are made from the registries on import.
        monkeypatch.delitem(sys.modules, module.__name__)
    monkeypatch.chdir(tmp_path)
    record(tmp_path / "known", range(3), speakers=3)
    cli("extract", "--feat", "cepstrum", "--coefficients", 20, "known", "feats.h5")
    cli("train", "--model", "centroid", "feats.h5", "models.h5")
    cli("score", "--pool", "--allow-overlap", "models.h5", "feats.h5", "scores.h5")
    assert json.loads(cli("evaluate", "--json", "scores.h5"))["systems"][0]["correct"] == 3
    assert len(json.loads(cli("info", "--json", "feats.h5"))["columns"]) == 20


def test_links_lead_somewhere_and_the_readme_lists_every_page(project):
    pages = [*project.glob("*.md"), *project.glob("docs/*.md"), project / "data/README.md"]
    for page in pages:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
    readme = (project / "README.md").read_text()
    assert [p.name for p in project.glob("docs/*.md") if f"docs/{p.name}" not in readme] == []
