"""`diarize` and `cluster` as commands and in Python, and turns in `enroll` and `identify`."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest
import soundfile

import sidtool
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.turns import Turn
from sidtool.corpus.voices import speak
from sidtool.corpus.writer import write_wav
from sidtool.evaluation.diarization import turn_errors
from sidtool.interchange.rttm import read_rttm

RATE = 8000
CAST = {"Ann Lee": 0, "Bo": 1, "Cy": 5}
ORDER = ["Ann Lee", "Bo", "Cy", "Bo", "Ann Lee", "Cy"]
TRUTH = [Turn(4.0 * place, 4.0 * place + 4, name) for place, name in enumerate(ORDER)]


@pytest.fixture(scope="module")
def made(voices, tmp_path_factory):
    """Three synthetic voices in meeting.wav. The first two are in people.h5."""
    folder = tmp_path_factory.mktemp("talk")

    def say(name, sentence):
        return speak(voices.voice(CAST[name]), sentence, seconds=4, rate=RATE)

    write_wav(folder / "meeting.wav", np.concatenate(list(map(say, ORDER, range(6)))), RATE)
    for name in CAST:
        for sentence in (10, 11, 12):
            place = "known" if name != "Cy" else "more"
            write_wav(folder / place / name / f"{sentence}.wav", say(name, sentence), RATE)
    sidtool.enroll(folder / "known", folder / "people.h5", network="none", jobs=1)
    return folder


@pytest.fixture(autouse=True)
def here(made, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def order_of(turns):
    return [turn.speaker for turn in turns]


def test_turns_are_found_in_any_form_of_audio(cli, tmp_path):
    cli("diarize", "meeting.wav", "--output", "out.rttm")
    turns = read_rttm("out.rttm")["meeting"]
    assert order_of(turns) == [f"speaker{n}" for n in (1, 2, 3, 2, 1, 3)]
    assert turn_errors(TRUTH, turns).percentages()["der"] < 6
    assert sidtool.diarize((tmp_path / "meeting.wav").read_bytes(), jobs=1) == turns
    assert sidtool.diarize(*soundfile.read("meeting.wav"), jobs=2) == turns


def test_enrolled_people_are_named_and_a_stranger_can_be_enrolled(cli):
    cli("diarize", "--people", "people.h5", "meeting.wav", "-o", "meeting.rttm")
    first = read_rttm("meeting.rttm")["meeting"]
    assert order_of(first) == [name.replace("Cy", "unknown1") for name in ORDER]
    assert "only Ann Lee, Bo, unknown1" in cli.error(
        "enroll", "--speaker", "unknown2", "Cy", "meeting.rttm", "people.h5"
    )
    cli("enroll", "--speaker", "unknown1", "Cy", "meeting.rttm", "people.h5")
    with sidtool.Recognizer("people.h5") as people:
        assert people.identify("more/Cy/10.wav").speaker == "Cy"
        turns = people.diarize("meeting.wav")
    assert order_of(turns) == ORDER and all(turn.known for turn in turns)


def test_labels_are_never_enrolled_as_names(cli):
    cli("diarize", "meeting.wav", "-o", "meeting.rttm")
    assert "--speaker speaker1 NAME" in cli.error("enroll", "meeting.rttm", "people.h5")


@pytest.mark.parametrize(("given", "count"), [("1", 1), ("-2", 2), ("4-", 4), ("2-6", 3)])
def test_the_count_can_be_fixed_or_bounded(cli, given, count):
    found = json.loads(cli("diarize", "--json", f"--speakers={given}", "meeting.wav"))
    assert len(found["speakers"]) == count


def test_the_sides_of_a_call_with_an_echo(cli):
    samples = soundfile.read("meeting.wav")[0][: 8 * RATE]
    sides = np.column_stack(
        [samples * (np.arange(len(samples)) // (4 * RATE) == n) for n in (0, 1)]
    )
    echo = np.pad(sides[:, ::-1], ((RATE // 5, 0), (0, 0)))[: len(sides)]
    soundfile.write("call.wav", sides + 0.15 * echo, RATE)
    turns = json.loads(cli("diarize", "--json", "--people", "people.h5", "call.wav"))["turns"]
    assert [(turn["speaker"], turn["channel"]) for turn in turns] == [("Ann Lee", 0), ("Bo", 1)]
    assert [turn.channel for turn in sidtool.diarize(sides.T, RATE)] == [0, 1]
    assert [turn.channel for turn in sidtool.diarize(sides, RATE, channel=1)] == [None]


@pytest.mark.parametrize("sound", [np.zeros(5 * RATE), np.sin(np.arange(5 * RATE) * 0.3) / 2])
def test_no_speech_gives_no_turns(cli, sound):
    soundfile.write("quiet.wav", sound, RATE)
    assert cli("diarize", "--format", "rttm", "quiet.wav") == ""
    assert cli("diarize", "quiet.wav") == "quiet.wav: no speech\n"


@pytest.mark.parametrize("seconds", [0.35, 0.8, 2.0])
def test_a_moment_of_speech_is_at_most_one_speaker(seconds):
    samples = soundfile.read("meeting.wav")[0][RATE : RATE + int(seconds * RATE)]
    turns = sidtool.diarize(samples, RATE)
    assert len(turns) <= 1 and all(turn.end <= seconds for turn in turns)


def test_a_bad_file_costs_no_other_its_answer(cli, tmp_path):
    (tmp_path / "bad.wav").write_text("Not audio.")
    words = "diarize", "--format", "textgrid", "bad.wav", "meeting.wav"
    assert "folder/" in cli.error(*words)
    assert "bad.wav" in cli.error(*words, "-o", "grids/")
    assert [path.name for path in (tmp_path / "grids").iterdir()] == ["meeting.TextGrid"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("-o meeting.wav --format table", "also an input"),
        ("-o people.h5 --format table", "not text"),
        ("-o out.srt", "--transcript"),
        ("-o out.xlsx", "--format"),
        ("--transcript late.srt -o out.vtt", "end this name in .srt"),
        ("people.h5", "after --people"),
        ("out.rttm", "after --output"),
        ("--picture out.txt", ".png"),
        ("--speakers 3-2", "--speakers"),
        ("--false-accept 1", "--people"),
        ("--transcript late.srt", "ends at 24 s"),
        ("--transcript late.srt -o late.srt", "also an input"),
    ],
)
def test_refusals(cli, tmp_path, words, cause):
    (tmp_path / "late.srt").write_text("1\n00:10:00,000 --> 00:10:01,000\nHello\n")
    assert cause in cli.error("diarize", "meeting.wav", *words.split())


def test_a_folder_of_outputs_spares_the_work_beside_the_recordings(cli, tmp_path):
    (tmp_path / "meeting.json").write_text("Whisper's")
    assert "beside its recording" in cli.error("diarize", "--json", "meeting.wav", "-o", "./")
    assert (tmp_path / "meeting.json").read_text() == "Whisper's"


def test_turns_are_not_cut_from_another_recording(cli, tmp_path):
    (tmp_path / "first.rttm").write_text("SPEAKER waveform 1 8 4 <NA> <NA> s <NA> <NA>\n")
    words = "enroll", "--speaker", "s", "Cy", "first.rttm"
    assert "only of waveform" in cli.error(*words, "meeting.wav", "people.h5")
    shutil.move("meeting.wav", "first.wav")
    assert "two names" in cli.error(*words, "--speaker", "s", "Di", "first.wav", "people.h5")
    assert "1 added" in cli(*words, "first.wav", "people.h5")


def test_a_second_diarization_replaces_the_turns_that_it_corrects(cli, tmp_path):
    def enroll(archive, *turns, run=cli):
        lines = (f"SPEAKER meeting 1 {at} {length} - - {who}\n" for at, length, who in turns)
        (tmp_path / "meeting.rttm").write_text("".join(lines))
        return run("enroll", "--jobs", 1, "meeting.rttm", archive)

    right, apart = [(0, 4, "Ann"), (4, 4.2, "Bo")], (20, 4, "Cy")
    enroll("p.h5", (0, 8, "Ann"), apart)
    assert "all the speech of Ann" in enroll("p.h5", right[1], run=cli.error)
    assert "2 new utterances, 1 dropped" in enroll("p.h5", *right)
    assert enroll("p.h5", *right).endswith(" 0 new utterances\n")
    enroll("fresh.h5", *right, apart)
    assert cli("identify", "p.h5", "known") == cli("identify", "fresh.h5", "known")


def test_identify_answers_for_given_turns(cli, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/wav.scp").write_text("rec meeting.wav\n")
    (tmp_path / "data/segments").write_text("a rec 0 4\nb rec 4 8\n")
    (tmp_path / "meeting.rttm").write_text(
        "".join(f"SPEAKER meeting 1 {at} 4 <NA> <NA> s <NA> <NA>\n" for at in (0, 4))
    )
    for given in (["data"], ["meeting.rttm"], ["meeting.rttm", "meeting.wav"]):
        lines = cli("identify", "people.h5", *given).splitlines()
        expected = [
            ["meeting.wav", "0.00", "4.00", "Ann Lee"],
            ["meeting.wav", "4.00", "8.00", "Bo"],
        ]
        assert [line.split("\t")[:4] for line in lines] == expected


def test_cluster_groups_by_voice_and_writes_a_corpus(cli):
    soundfile.write("more/silence.wav", np.zeros(RATE), RATE)
    shutil.move("more/Cy/10.wav", "more/Cy/1 0.wav")
    result = cli.run("cluster", "--json", "--data", "groups", "known", "more")
    found = [json.loads(line)["cluster"] for line in result.out.splitlines()]
    assert found == [1, 1, 1, 2, 2, 2, 3, 3, 3, None]
    assert result.status == 1 and "silence.wav" in result.err
    assert sorted(int(one.speaker[-1]) for one in read_corpus("groups")) == found[:-1]
    assert [one.cluster for one in sidtool.cluster(["known", "more"], skip_bad=True)] == found
    assert "already exists" in cli.error("cluster", "--data", "more", "known")


def test_the_manuals_commands_and_code_run(cli, project, tmp_path):
    shutil.copytree("known", "calls")
    (tmp_path / "meeting.srt").write_text("1\n00:00:04,500 --> 00:00:07,000\nHello\n")
    cli("diarize", "meeting.wav", "-o", "reference.rttm")
    page = (project / "docs/diarize.md").read_text()
    for line in re.findall(r"^sidtool .*", page, re.MULTILINE):
        cli(*shlex.split(line, comments=True)[1:])
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert "speaker2: Hello" in (tmp_path / "named.srt").read_text()
    assert (tmp_path / "meeting.png").read_bytes().startswith(b"\x89PNG")


def test_real_voices_with_the_network(cli, corpora, campplus):
    cli("diarize", "--network", campplus, corpora / "talks/talk0.opus", "-o", "out.rttm")
    figures = json.loads(cli("evaluate", "--json", corpora / "talks/talk0.rttm", "out.rttm"))
    assert figures["der"] < 3 and figures["recordings"][0]["speakers_found"] == 4
    files = [
        path
        for name in ("f19", "f1088", "m26")
        for path in sorted((corpora / "chapters48").glob(f"*/{name}/*"))[::4]
    ]
    found = sidtool.cluster(files, network=campplus)
    assert [one.cluster for one in found] == [1] * 4 + [2] * 4 + [3] * 4


def test_music_gives_no_turns(corpora):
    assert sidtool.diarize(corpora.parent / "sounds/music/reno_project-system.opus") == []
