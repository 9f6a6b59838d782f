"""Turns in other tools' files, and speakers in transcripts."""

import csv
import io
import json
import re
from xml.etree import ElementTree

import pysubs2
import pytest

from sidtool.corpus.turns import Conversation, Turn
from sidtool.errors import SidtoolError
from sidtool.interchange.rttm import read_rttm
from sidtool.interchange.transcripts import read_transcript
from sidtool.interchange.turn_formats import TURN_FORMATS
from sidtool.report.conversations import as_table, clock, write_timeline

ODD = '=Zoë "$x$" <b>{\\N}'
TURNS = [Turn(0.5, 2.0, "Ann Lee"), Turn(2.0, 4.25, ODD), Turn(5.0, 6.0, "Ann Lee")]
CALL = [Turn(0.0, 2.0, "a", 0), Turn(1.0, 3.0, "b", 1)]
LINE = "SPEAKER talk 1 0.50 1.50 <NA> <NA> Ann <NA> <NA>"


def written(kind, turns=TURNS, paths=("my talk.wav",)):
    file = io.StringIO(newline="")
    TURN_FORMATS[kind].write(file, [Conversation(path, 7.0, turns) for path in paths])
    return file.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_bytes(text.encode())
        return tmp_path / "file"

    return save


@pytest.mark.parametrize("turns", [TURNS, CALL])
def test_rttm_has_ten_fields_and_reads_back(saved, turns):
    text = written("rttm", turns)
    assert {len(line.split()) for line in text.splitlines()} == {10}
    assert read_rttm(saved(text)) == {"my talk": turns}


def test_recordings_of_one_name_stay_apart_in_rttm(saved):
    text = written("rttm", paths=["a/x.wav", "b/x.wav", "b/y.wav"])
    assert list(read_rttm(saved(text))) == ["a/x.wav", "b/x.wav", "y"]


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff;; A comment\r\nSPKR-INFO talk 1 <NA> <NA> <NA> unknown Ann <NA>\r\n{LINE}\r\n\r\n",
        LINE.replace(" ", "\t"),
        "SPEAKER talk 0 .5 1.5 <NA> <NA> Ann 0.93",
        "SPEAKER talk A 0.5 1.5 <NA> <NA> Ann\nSPEAKER talk A 3 0 <NA> <NA> Bo",
    ],
)
def test_rttm_as_other_tools_write_it(saved, text):
    assert read_rttm(saved(text)) == {"talk": [Turn(0.5, 2.0, "Ann")]}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.50", "0,50", "in seconds"),
        ("1.50", "-1", "in seconds"),
        ("1.50", "nan", "in seconds"),
        ("Ann <NA> <NA>", "Ann Lee <NA>", "%20"),
        ("SPEAKER", "SPEAKERS", "expected `SPEAKER"),
        ("talk 1", "talk left", "channel"),
    ],
)
def test_a_bad_rttm_line_is_named(saved, old, new, cause):
    with pytest.raises(SidtoolError, match=f"file:2: .*{cause}"):
        read_rttm(saved(f"{LINE}\n{LINE.replace(old, new)}"))


def test_csv_json_and_audacity_labels():
    rows = list(csv.reader(io.StringIO(written("csv"))))
    assert rows[2] == ["my talk.wav", "", "2.0", "4.25", f"'{ODD}"]
    whole = json.loads(written("json"))
    assert [Turn(**turn) for turn in whole["turns"]] == TURNS
    assert [one["seconds"] for one in whole["speakers"]] == [2.5, 2.25]
    assert written("audacity", CALL).splitlines()[1] == "1.000000\t3.000000\tb (channel 1)"


def test_a_textgrid_has_a_tier_without_gaps_for_each_speaker():
    # As Praat reads it: only numbers and strings that stand free count.
    found = re.findall(r'"((?:[^"]|"")*)"|(?<=\s)([0-9.]+)(?=\s)', written("textgrid"))
    tokens = [float(number) if number else text.replace('""', '"') for text, number in found]
    assert tokens == [
        *("ooTextFile", "TextGrid", 0, 7, 2, "IntervalTier", "Ann Lee", 0, 7, 5),
        *(0, 0.5, "", 0.5, 2, "Ann Lee", 2, 5, "", 5, 6, "Ann Lee", 6, 7, ""),
        *("IntervalTier", ODD, 0, 7, 3, 0, 2, "", 2, 4.25, ODD, 4.25, 7, ""),
    ]
    assert "intervals: size = 1" in written("textgrid", [])


def test_the_table_and_the_timeline(tmp_path):
    talk = Conversation("talk.wav", 7.0, TURNS)
    assert as_table(talk).splitlines()[-2].split() == ["Ann", "Lee", "2", "0:02.5", "52.6"]
    assert (clock(59.96), clock(3725.34)) == ("1:00.0", "1:02:05.3")
    write_timeline(tmp_path / "t.svg", [talk, Conversation("silence.wav", 0.0, [])])
    assert ODD in ElementTree.parse(tmp_path / "t.svg").getroot().itertext()
    with pytest.raises(SidtoolError, match="png"):
        write_timeline(tmp_path / "t.wav", [talk])


def test_whisper_json_keeps_all_and_gains_speakers(saved):
    words = [{"word": " So", "start": 0.6, "end": 1}, {"word": " 2"}]
    segments = [{"start": 0.6, "end": 4, "words": words}, {"start": 6.5, "end": 7, "id": 1}]
    transcript = read_transcript(saved(json.dumps({"language": "en", "segments": segments})))
    segments[0]["speaker"], segments[1]["speaker"], words[0]["speaker"] = ODD, "Ann Lee", "Ann Lee"
    assert json.loads(transcript.with_speakers(TURNS)) == {"language": "en", "segments": segments}


@pytest.mark.parametrize(
    ("key", "times"),
    [
        ("transcription", {"offsets": {"from": 2100, "to": 3000}}),
        ("chunks", {"timestamp": [3, None]}),
    ],
)
def test_the_json_of_whispers_ports(saved, key, times):
    text = read_transcript(saved(json.dumps({key: [times]}))).with_speakers(TURNS)
    assert json.loads(text)[key][0]["speaker"] == ODD


def test_a_name_in_srt_is_no_markup(saved):
    text = "1\n00:00:00,500 --> 00:00:02,000\nSo,\nwell.\n\n2\n00:00:02,000 --> 00:00:04,000\n42\n"
    result = read_transcript(saved("\ufeff" + text.replace("\n", "\r\n"))).with_speakers(TURNS)
    shown = [cue.plaintext for cue in pysubs2.SSAFile.from_string(result)]
    assert shown == ["Ann Lee: So,\nwell.", '=Zoë "$x$" ＜b＞｛＼N｝: 42']


def test_webvtt_keeps_its_notes_and_cue_settings(saved):
    text = "WEBVTT\n\nNOTE Mine\n\nintro\n00:02.000 --> 00:04.000 align:left\n<v Old>Hi\n"
    voice = '<v =Zoë "$x$" &lt;b&gt;{\\N}>'
    assert read_transcript(saved(text)).with_speakers(TURNS) == text.replace("<v Old>", voice)
    assert read_transcript(saved(text)).with_speakers([]) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Just words.", "no segments"),
        ('{"segments": [', "not valid JSON"),
        ('{"text": "Hi"}', "no list"),
        ('[{"start": 1}]', "segment 1"),
        ("1\n00:00:01 --> 00:00:02\nHi", "file:2: expected"),
    ],
)
def test_a_bad_transcript_is_named(saved, text, cause):
    with pytest.raises(SidtoolError, match=cause):
        read_transcript(saved(text))
