import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidtool.corpus import lists
from sidtool.corpus.datadir import LISTS, write_datadirs
from sidtool.corpus.duplicates import duplicate_problems
from sidtool.corpus.lists import as_key, read_trials
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Command, Utterance, by_recording
from sidtool.errors import SidtoolError
from tests.corpus.sounds import make_lists, snapshot

CLEAN = {
    "wav": "r1 /audio/my  call.wav\nr2 /audio/é.wav\n",
    "segments": "a1 r1 0 1.5\na2 r2 0.5 -1\nb1 r1 1.5 3\n",
    "utt2spk": "a1 ann\na2 ann\nb1 bob\n",
    "spk2utt": "ann a1 a2\nbob b1\n",
    "spk2gender": "ann f\nbob m\n",
    "spk2region": "ann Western Cape\n",
}
EXPECTED = [
    Utterance("a1", "ann", "/audio/my  call.wav", 0, 1.5, "f", "Western Cape"),
    Utterance("a2", "ann", "/audio/é.wav", 0.5, None, "f", "Western Cape"),
    Utterance("b1", "bob", "/audio/my  call.wav", 1.5, 3, "m", ""),
]
TRIALS = "ann a1 target\nbob a1 nontarget\nbob b1\n"

names = st.text(st.characters(codec="utf-8", min_codepoint=32), min_size=1, max_size=8)
blanks = st.text(" \t", max_size=3)


def read(folder, **how):
    return [replace(each, origin="") for each in read_corpus(folder, **how)]


@st.composite
def untidy(draw, text):
    """`text` with its lines in any order, as any editor might save it."""
    gap, ending = draw(blanks) or " ", draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n"]))
    lines = [
        draw(blanks) + line.replace(" ", gap, 1 if "/" in line else -1) + draw(blanks)
        for line in draw(st.permutations(text.splitlines()))
    ]
    start, end = draw(st.sampled_from(["", "\ufeff", "\n"])), draw(st.sampled_from(["", ending]))
    return start + ending.join(lines) + end


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("lists")


@given(st.fixed_dictionaries({name: untidy(text) for name, text in CLEAN.items()}))
def test_untidy_lists_read_as_the_clean_ones(scratch, texts):
    assert read(make_lists(scratch / "untidy", **texts)) == EXPECTED


@given(untidy(TRIALS))
def test_untidy_trials_read_as_the_clean_ones(scratch, text):
    trials = read_trials(make_lists(scratch, trials=text) / "trials")
    assert sorted(each[:2] for each in trials) == [("ann", "a1"), ("bob", "a1"), ("bob", "b1")]


@given(
    st.sampled_from([*CLEAN, "trials"]),
    st.binary(max_size=30) | st.text("abr12 .-e|\n\tnif", max_size=30),
)
def test_any_bytes_give_a_result_or_an_error_that_names_a_list(scratch, name, content):
    folder = make_lists(scratch / "any", **{**CLEAN, "trials": TRIALS, name: content})
    try:
        assert read_trials(folder / "trials") and read(folder)
    except SidtoolError as error:
        assert str(folder) in str(error)


@given(st.lists(st.text(max_size=6) | st.text("%20 a", max_size=6), min_size=2, unique=True))
def test_keys_are_single_fields_and_stay_different(texts):
    keys = [as_key(f"x{text}") for text in texts]
    assert len(set(keys)) == len(keys)
    assert all(key.split() == [key] for key in keys)


@given(
    st.dictionaries(
        names, st.tuples(names, st.integers(0, 3), st.sampled_from([None, 4.125])), min_size=1
    )
)
def test_what_is_written_reads_back_and_is_in_c_order(scratch, rows):
    utterances = [
        Utterance(as_key(key), speaker, f"/a b/{start % 2}.wav", start / 8, end, "f", "dr1")
        for key, (speaker, start, end) in rows.items()
    ]
    write_datadirs({scratch / "round": utterances})
    assert read(scratch / "round") == sorted(utterances, key=lambda each: each.id)
    for path in filter(lambda path: path.name in LISTS, (scratch / "round").iterdir()):
        lines = path.read_bytes().split(b"\n")[:-1]
        assert lines == sorted(lines)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("wav", "r1 a\nr2 b\nr1 c", r"wav.scp:3: duplicate key 'r1', also at \S+wav.scp:1"),
        ("wav", "r1 a\nr2", "wav.scp:2: expected `recording path"),
        ("wav", "r1 a", "segments:2: recording 'r2' is not in wav.scp"),
        ("wav", "r1 a\nr2 sox b -t wav - |", "wav.scp:2: .*--allow-commands"),
        ("utt2spk", "a1 ann\na2 ann", "segments:3: utterance 'b1' is not in utt2spk"),
        ("utt2spk", CLEAN["utt2spk"] + "\nc1 bob", "utt2spk:5: utterance 'c1' is not in segments"),
        ("utt2spk", "a1,ann\na2 ann\nb1 bob", "utt2spk:1: expected .*spaces or tabs"),
        ("utt2spk", "a1 ann\na2 ann lee\nb1 bob", "utt2spk:2: expected"),
        ("utt2spk", "a1 ann\nb1 zoë".encode("cp1252"), "utt2spk:2: not UTF-8"),
        ("utt2spk", CLEAN["utt2spk"].encode("utf-16"), "utt2spk:1: not UTF-8"),
        ("utt2spk", CLEAN["utt2spk"].encode("utf-16-le"), "utt2spk: not UTF-8"),
        ("spk2utt", "ann a1\nbob b1 a2", r"spk2utt:2: 'a2' belongs to 'bob' .*utt2spk:2"),
        ("spk2utt", "ann a1\nbob b1", "utt2spk:2: utterance 'a2' is not in spk2utt"),
        ("segments", "", "utt2spk:1: segments is empty"),
        ("spk2gender", "ann f\nbob x", "spk2gender:2: unknown gender"),
        ("spk2gender", "Ann f\nbob m", "spk2gender:1: speaker 'Ann' has no utterances"),
        *[
            ("segments", f"a1 r1 0 1\na2 r2 0 1\nb1 r1 {times}", "segments:3: .*not a time range")
            for times in ["2 1", "1 1", "-1 2", "0 nan", "0 inf", "0,5 1,5", "0 -2"]
        ],
    ],
)
def test_a_fault_is_named_with_its_file_and_line(tmp_path, name, text, message):
    with pytest.raises(SidtoolError, match=message):
        read_corpus(make_lists(tmp_path, **{**CLEAN, name: text}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann a1 yes", "trials:1: expected"),
        ("ann a1\n1 a.wav b.wav", "trials:2: expected"),
        ("ann a1\nann a1 target", "trials:2: duplicate"),
        ("\n", "no trials"),
    ],
)
def test_bad_trials(tmp_path, text, message):
    with pytest.raises(SidtoolError, match=message):
        read_trials(make_lists(tmp_path, trials=text) / "trials")


def test_incomplete_empty_and_huge_directories(tmp_path, monkeypatch):
    with pytest.raises(SidtoolError, match="no utt2spk"):
        read_corpus(make_lists(tmp_path, wav=""))
    with pytest.raises(SidtoolError, match="empty"):
        read_corpus(make_lists(tmp_path, utt2spk=""))
    monkeypatch.setattr(lists, "MAX_LIST_BYTES", 10)
    with pytest.raises(SidtoolError, match="at most"):
        read_corpus(make_lists(tmp_path, **CLEAN))


def test_commands_stay_commands_and_files_never_become_them(tmp_path):
    make_lists(tmp_path / "in", wav="u cat 'a b' |\n", utt2spk="u s\n")
    write_datadirs({tmp_path / "out": read(tmp_path / "in", allow_commands=True)})
    (piped,) = read(tmp_path / "out", allow_commands=True)
    assert isinstance(piped.source, Command) and piped.source == "cat 'a b' |"
    namesake = Utterance("v", "s", "cat 'a b' |")
    assert len(by_recording([piped, namesake])) == 2
    for source in (namesake.source, "a\nu2 reboot | b.wav"):
        with pytest.raises(SidtoolError, match="rename"):
            write_datadirs({tmp_path / "out": [replace(namesake, source=source)]})


def test_only_our_own_directories_are_written_over(tmp_path):
    ours, theirs = tmp_path / "ours", make_lists(tmp_path / "theirs", **CLEAN)
    write_datadirs({ours: EXPECTED})
    (ours / "trials").write_text(TRIALS)
    before, whole = snapshot(tmp_path), [Utterance("c1", "cy", "/c.wav")]
    with pytest.raises(SidtoolError, match="already exists"):
        write_datadirs({ours: whole, theirs: whole})
    assert snapshot(tmp_path) == before
    write_datadirs({ours: whole})
    assert read(ours) == whole
    assert (ours / "trials").read_text() == TRIALS


@pytest.mark.parametrize(
    ("speaker", "source", "start", "end", "digest", "clash"),
    [
        ("bob", "a.wav", 2.0, 8.0, "x", True),
        ("bob", "a.wav", 2.1, 8.1, "x", True),
        ("bob", "a.wav", 0.0, None, "x", True),
        ("bob", "copy.flac", 3.0, 5.0, "x", True),
        ("bob", "a.wav", 8.0, 9.0, "x", False),
        ("bob", "a.wav", 7.0, 10.0, "x", False),  # Talks over the end of the turn.
        ("bob", "a.wav", 4.0, 4.5, "x", False),  # Says "yes" in the middle of it.
        ("bob", "b.wav", 2.0, 8.0, "y", False),
        ("ann", "a.wav", 2.0, 8.0, "x", False),
    ],
)
def test_the_same_audio_under_two_names(speaker, source, start, end, digest, clash):
    pair = [Utterance("u", "ann", "a.wav", 2.0, 8.0), Utterance("v", speaker, source, start, end)]
    problems = duplicate_problems(pair, ["x", digest], [8.0, end or 10.0])
    assert len(problems) == clash
    assert all(re.search("ann.*bob|bob.*ann", each) and source in each for each in problems)
    assert duplicate_problems(pair, ["", ""], [8.0, end or 10.0]) == []
