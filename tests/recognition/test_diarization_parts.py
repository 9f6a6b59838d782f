"""The stages of diarization, on made-up voices whose truth is known."""

import itertools

import numpy as np
import pytest

from sidtool.arrays import offsets_of
from sidtool.corpus.turns import Turn
from sidtool.errors import SettingError
from sidtool.models.algebra import unit
from sidtool.recognition.answers import Candidate
from sidtool.recognition.diarization import speaker_bounds
from sidtool.recognition.diarization import speech as grid
from sidtool.recognition.diarization.echoes import own_speech
from sidtool.recognition.diarization.naming import labelled_turns, names_for
from sidtool.recognition.diarization.speakers import Side, find_speakers
from sidtool.recognition.diarization.turns import Found, turns_of
from sidtool.recognition.embedder import WITH_NETWORK


def side_of(truth, random, voices=None):
    """Speech whose ticks are spoken by `truth`. Embeddings are as noisy as the network's."""
    voices = voices or np.random.default_rng(1)
    colours, directions = (
        voices.normal(0, 0.5, (9, grid.CEPSTRA)),
        unit(voices.normal(size=(9, 192))),
    )
    cepstra = colours[truth, None] + random.normal(size=(len(truth), 5, grid.CEPSTRA))
    speech = grid.Speech(np.arange(len(truth)), np.zeros((len(truth), 5)), cepstra)
    voice = np.add.reduceat(directions[truth], speech.edges[:-1]) / np.diff(speech.edges)[:, None]
    noise = unit(random.normal(size=voice.shape)) * np.sqrt(2 / speech.seconds)[:, None]
    return Side(speech, unit(voice + noise))


def taking_turns(speakers, turns, random):
    return (np.arange(turns) % speakers).repeat(random.integers(15, 80, turns))


def purity(truth, found):
    """The share of ticks that are right under the best one-to-one pairing."""
    count = max(truth.max(), found.max()) + 1
    return max((np.array(p)[found] == truth).mean() for p in itertools.permutations(range(count)))


def test_segments_end_where_the_voice_changes(random):
    truth = taking_turns(2, 30, random)
    edges = side_of(truth, random).speech.edges
    changes = np.flatnonzero(np.diff(truth)) + 1
    assert np.abs(changes[:, None] - edges).min(axis=1).max() <= 1
    assert grid.SHORTEST <= np.diff(edges).min() <= np.diff(edges).max() <= grid.LONGEST


@pytest.mark.parametrize(("speakers", "turns"), [(1, 1), (1, 30), (2, 6), (5, 25), (3, 240)])
def test_the_speakers_are_counted_and_keep_their_labels(random, speakers, turns):
    truth = taking_turns(speakers, turns, random)
    (found,) = find_speakers([side_of(truth, random)], WITH_NETWORK)
    assert len(set(found)) == speakers and purity(truth, found) > 0.99


def test_a_quick_exchange(random):
    truth = (np.arange(40) % 2).repeat(random.integers(10, 18, 40))
    assert purity(truth, find_speakers([side_of(truth, random)], WITH_NETWORK)[0]) > 0.97


def test_a_speaker_who_says_little_in_a_long_talk_is_found(random):
    truth = np.insert(taking_turns(2, 150, random), 5000, [2] * 60)
    (found,) = find_speakers([side_of(truth, random)], WITH_NETWORK)
    assert purity(truth, found) > 0.99 and len(set(found)) == 3


def test_odd_moments_of_a_long_talk_are_no_speaker(random):
    side = side_of(np.zeros(12000, int), random)
    odd = unit(random.normal(size=(1, 192)))
    side.vectors[::80] = unit(side.vectors[::80] + 0.9 * odd)
    assert not find_speakers([side], WITH_NETWORK)[0].any()


def test_a_looped_message_is_one_speaker(random):
    once = side_of(np.zeros(200, int), random)
    cepstra = np.tile(once.speech.cepstra, (30, 1, 1))
    speech = grid.Speech(np.arange(6000), np.zeros((6000, 5)), cepstra)
    vars(speech)["edges"] = offsets_of(np.tile(np.diff(once.speech.edges), 30))
    assert not find_speakers([Side(speech, np.tile(once.vectors, (30, 1)))], WITH_NETWORK)[0].any()


@pytest.mark.parametrize(("least", "most", "count"), [(2, 2, 2), (1, 2, 2), (5, 5, 5), (2, 9, 3)])
def test_bounds_on_the_count_hold(random, least, most, count):
    side = side_of(taking_turns(3, 18, random), random)
    assert len(set(find_speakers([side], WITH_NETWORK, least, most)[0])) == count


def test_the_sides_of_a_call_share_no_speaker(random):
    sides = [side_of(np.zeros(200, int), random) for _ in range(2)]
    left, right = find_speakers(sides, WITH_NETWORK, 1, 1)
    assert len(set(left)) == len(set(right)) == 1 and left[0] != right[0]


@pytest.mark.parametrize("speakers", [0, (3, 2), (1, 2, 3), "2", 1.5])
def test_bad_bounds(speakers):
    with pytest.raises(SettingError, match="speakers"):
        speaker_bounds(speakers)


@pytest.mark.parametrize(("faint", "noise", "kept"), [(-60, -70, 1), (-60, -90, 2), (-40, -50, 2)])
def test_a_murmur_is_left_out_and_a_quiet_speaker_is_not(faint, noise, kept):
    levels = np.repeat([-20.0, noise, faint], 50).reshape(30, 5)
    assert len(grid.in_foreground(np.array([[0, 10], [20, 30]]), levels)) == kept


def test_a_turn_spans_short_pauses_only():
    ticks, speakers = np.array([0, 1, 9, 10, 30, 31, 32]), np.array([0, 0, 0, 0, 0, 1, 0])
    turns = {one: times.tolist() for one, times in turns_of(ticks, speakers).items()}
    assert turns == {0: [[0, 1.1], [3, 3.1], [3.2, 3.3]], 1: [[3.1, 3.2]]}


@pytest.mark.parametrize(("gain", "delay"), [(-12, 0), (-15, 10), (-25, 15), (-200, 0)])
def test_an_echo_is_no_speech_but_talking_at_once_is(random, gain, delay):
    talks = np.zeros((2, 400), bool)
    talks[0, 20:150] = talks[0, 300:350] = talks[1, 170:350] = True
    syllables = random.uniform(-45, -20, (2, 400)).repeat(5, axis=1)
    own = 10 ** (syllables / 10) * talks.repeat(5, axis=1)
    powers = own + np.roll(own[::-1], delay, axis=1) * 10 ** (gain / 10) + 1e-9
    levels = 10 * np.log10(powers).reshape(2, 400, 5)
    kept = own_speech(list(levels), list(levels.max(axis=2) > -80))
    assert np.array(kept)[~talks].mean() < 0.03 and np.array(kept)[talks].mean() > 0.9


@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize(("gain", "ticks"), [(-8, 90), (-18, 40)])
def test_a_guest_who_says_little_is_not_doubled_on_the_hosts_side(random, gain, ticks, delay):
    talks = np.array([np.arange(400) >= ticks, np.arange(400) < ticks])
    own = 10 ** (random.uniform(-45, -20, (2, 400)) / 10) * talks
    powers = own + np.roll(own[::-1], delay, axis=1) * 10 ** (gain / 10) + 1e-9
    levels = 10 * np.log10(powers)[:, :, None].repeat(5, axis=2)
    kept = np.array(own_speech(list(levels), [np.ones(400, bool)] * 2))
    assert kept[0, :ticks].mean() < 0.1 and kept[talks].mean() > 0.9


def test_two_microphones_that_hear_the_same_are_one_side(random):
    levels = random.uniform(-45, -20, (200, 1)).repeat(5, axis=1)
    first, second = own_speech([levels, levels - 2], [np.ones(200, bool)] * 2)
    assert first.all() and not second.any()


def test_a_look_alike_stays_a_stranger_and_a_second_seat_does_not():
    scores = [{"Ann": 12, "Bo": 1}, {"Ann": 3}, {"Ann": 10}, {"Bo": 1.9}, {}]
    candidates = [[Candidate(*one) for one in own.items()] for own in scores]
    assert names_for(candidates, lambda _: 2, shared=True) == ["Ann", None, "Ann", None, None]
    assert names_for(candidates, lambda _: 2, shared=False) == ["Ann", None, None, None, None]


def test_the_threshold_falls_as_names_are_taken():
    candidates = [[Candidate(*one)] for one in [("Ann", 9), ("Bo", 1.5), ("Cy", -1), ("Ann", 1.9)]]
    assert names_for(candidates, lambda n: 2 - n, shared=True) == ["Ann", "Bo", None, None]
    assert names_for([], lambda n: 2 - n, shared=True) == []


def test_strangers_labels_avoid_enrolled_names_and_one_name_has_one_turn():
    found = [Found(0, np.array([[at, at + 1.0]]), None) for at in range(3)]
    turns = labelled_turns(found, [None], ["Ann", "Ann", None], {"Ann", "unknown1"})
    assert turns == [Turn(0, 2, "Ann", known=True), Turn(2, 3, "unknown2")]
