"""Each guide works when it is followed from top to bottom."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from sidtool.corpus.audio import read_audio
from sidtool.features import FRONT_ENDS
from sidtool.models import BACK_ENDS
from sidtool.recognition.members import MEMBERS
from sidtool.recognition.model import Model, built_in
from sidtool.steps.prepare import prepare_synthetic


def samples(path, rate=16000):
    return read_audio(path, rate=rate).samples[:]


def test_the_podcast(manual, everyday):
    page = "docs/guides/podcast.md"
    ann, guest, bo, _ = np.split(samples("meeting.wav"), 4)
    soundfile.write("episode1.mp3", np.concatenate([ann, guest, bo]), 16000)
    later = [samples(name) for name in ("call.wav", "known/Bo/0.wav", "stranger.wav")]
    soundfile.write("episode2.mp3", np.concatenate(later), 16000)
    (named,) = manual.blocks(page, "text")
    Path("episode2.srt").write_text(named.replace("Ann: ", ""))
    table = manual.follow(page)[2]
    assert re.findall(r"^0:\S+ +0:\S+ +(\w+)$", table, re.MULTILINE) == ["Ann", "Bo", "unknown1"]
    assert Path("named.srt").read_text().strip() == named.strip()
    assert Path("episode1.png").exists()


def test_the_service(manual, everyday):
    page = "docs/guides/service.md"
    manual.follow(page)
    service = manual.run_python(page)
    call, stranger = (Path(name).read_bytes() for name in ("call.wav", "stranger.wav"))
    assert service["who_is"](call)["speaker"] == "Ann"
    assert service["who_is"](stranger)["reason"] == "below the threshold"
    assert list(service["who_is"](b"no audio")) == ["error"]
    pcm = (samples("call.wav", 8000) * 32767).astype(np.int16).tobytes()
    assert service["is_really"]("Ann", pcm) and not service["is_really"]("Bo", pcm)
    Path("new/Dev").mkdir(parents=True)
    soundfile.write("new/Dev/1.wav", np.split(samples("meeting.wav"), 4)[1], 16000)
    assert service["add_people"]("new").added == 1
    assert service["who_is"](stranger)["speaker"] == "Dev"


def test_the_thesis(manual, shell, project):
    page = "docs/guides/ntimit.md"
    prepare_synthetic("NTIMIT", speakers=3, jobs=1)
    Path("recipes").symlink_to(project / "recipes")
    installed = (f"VENV={sys.prefix}", f"--old-file={sys.prefix}/.base")
    main, full = (
        ("make", "-f", project / "Makefile", *installed, target, corpus.replace("/corpora/", ""))
        for target, corpus in manual.commands(page, "make")
    )
    assert "2-best" in shell(*main)
    assert "recipes/ntimit/full.sh" in shell(*full, "--dry-run")  # A slow test runs it.
    assert "pfs16" in manual.follow(page)[-1]
    assert {path.suffix for path in Path("thesis_paper").iterdir()} == {".pdf", ".svg", ".tex"}


def test_the_list_of_pairs(manual, everyday, cli):
    page = "docs/guides/pairs.md"
    shutil.move("known", "wav")
    (pairs,) = manual.blocks(page, "text")
    Path("pairs.txt").write_text(pairs)
    upside_down = [
        f"{a} {b} {1 - int(label)}\n" for label, a, b in map(str.split, pairs.splitlines())
    ]
    Path("theirs.txt").write_text("".join(upside_down))
    assert "EER" in manual.follow(page)[-1]
    printed = cli("evaluate", "--json", "--report", "pairs.html", "ours.h5", "theirs.h5")
    systems = json.loads(printed)["systems"]
    assert "(DET)" in Path("pairs.html").read_text()
    assert [system["eer"] for system in systems] == [0, 100]


@pytest.fixture
def extensions(manual, tmp_path, monkeypatch):
    """The examples of docs/extending.md, each registered by the line that the page gives."""
    page = "docs/extending.md"
    lines = re.findall(r'`"(\w+)": "[\w.]+:(\w+)",`', (manual.project / page).read_text())
    examples = zip(
        (FRONT_ENDS, BACK_ENDS, MEMBERS), lines, manual.blocks(page, "python"), strict=True
    )
    for registry, (name, kind), code in examples:
        Path(f"example_{name}.py").write_text(code)
        monkeypatch.setitem(registry.entries, name, f"example_{name}:{kind}")
    monkeypatch.syspath_prepend(tmp_path)


def test_a_new_front_end_and_back_end(extensions, cli, voices, monkeypatch):
    from sidtool.cli import extract, train

    for module in (extract, train):  # Their options are made from the registries on import.
        monkeypatch.delitem(sys.modules, module.__name__)
    known = voices.folder(Path("known"), range(3))
    cli("extract", "--feat", "cepstrum", "--coefficients", 20, known, "feats.h5")
    cli("train", "--model", "centroid", "feats.h5", "models.h5")
    cli("score", "--pool", "--allow-overlap", "models.h5", "feats.h5", "scores.h5")
    assert json.loads(cli("evaluate", "--json", "scores.h5"))["systems"][0]["correct"] == 3
    assert len(json.loads(cli("info", "--json", "feats.h5"))["columns"]) == 20


def test_a_new_member(extensions, manual, everyday, voices, cli, monkeypatch):
    """The whole recipe takes minutes, so this fits only the new member, and no calibration."""
    monkeypatch.syspath_prepend(manual.project / "recipes/builtin")
    import model as recipe

    alone, usual = recipe.unfitted().only(["lpcc"]), built_in(None)
    alone = alone.fitted(
        [
            [alone.analyse(samples(str(voices.file(n, s)), 8000), 8000) for s in range(4)]
            for n in range(12)
        ]
    )
    both = type(alone)(
        [*alone.members, *usual.ensemble.members], {**alone.parameters, **usual.ensemble.parameters}
    )
    recipe.save(Model(both, usual.calibrations), Path("my_model.npz"))
    answer = manual.follow("docs/extending.md")[-1]
    assert answer.split("\t")[1] == "Ann"
    cli("enroll", "known", "usual.h5")
    assert cli("identify", "usual.h5", "call.wav") != answer
