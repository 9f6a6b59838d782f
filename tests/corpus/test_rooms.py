"""Filtering, mixing, rooms and noise, against direct formulas."""

import numpy as np
import pytest

from sidtool.corpus import rooms, signals, spool


@pytest.fixture(params=["in memory", "on disk"])
def samples(request, random, monkeypatch):
    if request.param == "on disk":
        monkeypatch.setattr(spool, "MEMORY_SAMPLES", 3000)
        for module in (signals, rooms):
            monkeypatch.setattr(module, "BLOCK", 2500)
    return spool.spooled([random.standard_normal(12345, np.float32)])


@pytest.mark.parametrize(("taps", "delay"), [(1, 0), (300, 0), (300, 299), (2049, 7), (20000, 900)])
def test_filtering_is_convolution(samples, random, taps, delay):
    response = random.standard_normal(taps) / np.sqrt(taps)
    expected = np.convolve(samples[:], response)[delay:][: len(samples)]
    found = signals.convolved(samples, response, delay=delay)[:]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("snr", [-6, 0, 17.5])
def test_mixing_reaches_the_snr(samples, random, snr):
    noise = 40 * signals.white_noise(len(samples), random)[:]
    added = signals.mixed(samples, noise, snr)[:] - samples[:]
    assert 10 * np.log10(np.sum(samples[:] ** 2) / np.sum(added**2)) == pytest.approx(snr, abs=1e-3)
    assert np.corrcoef(added, noise)[0, 1] > 0.9999


@pytest.mark.parametrize(("rate", "new_rate"), [(8000, 16000), (44100, 8000)])
def test_resampling_keeps_a_tone_in_time(monkeypatch, rate, new_rate):
    monkeypatch.setattr(signals, "BLOCK", 2500)
    tone, expected = (np.sin(2 * np.pi * 440 * np.arange(n) / n) for n in (rate, new_rate))
    found = signals.resampled(tone.astype(np.float32), rate, new_rate)[:]
    np.testing.assert_allclose(found[300:-300], expected[300:-300], atol=1e-3)


def test_a_room_keeps_the_direct_sound_in_place(samples):
    response = np.zeros(500)
    response[[100, 400]] = -4, 3
    expected = -0.8 * samples[:] + 0.6 * np.pad(samples[:], (300, 0))[:-300]
    np.testing.assert_allclose(rooms.reverberated(samples, response)[:], expected, atol=1e-5)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_made_up_rooms_have_the_stated_reverberation(random, rate):
    for response in (rooms.random_response(rate, random) for _ in range(10)):
        seconds = len(response) / rate
        assert 0.2 <= seconds <= 0.8
        assert -4 <= 10 * np.log10(response[0] ** 2 / np.sum(response[1:] ** 2)) <= 8
        # Schroeder's backward integral near 1 kHz, extended from its fall between 5 and 25 dB.
        offsets = np.arange(-32, 33)
        band = np.cos(2 * np.pi * 1000 * offsets / rate) * np.hanning(len(offsets))
        left = np.cumsum(np.convolve(response[1:], band)[::-1] ** 2)[::-1]
        five, twenty_five = (np.argmax(left < left[0] / 10 ** (db / 10)) for db in (5, 25))
        assert 3 * (twenty_five - five) / rate == pytest.approx(seconds, rel=0.25)


def test_made_up_noise_lies_between_a_rumble_and_a_hiss(random):
    noises = np.stack([rooms.random_noise(8000, 8000, random)[:] for _ in range(40)])
    power = abs(np.fft.rfft(noises)) ** 2
    slopes = 10 * np.log10(power[:, 2000:4000].mean(axis=1) / power[:, 250:500].mean(axis=1)) / 3
    assert slopes.mean() == pytest.approx(-3.5, abs=1) and slopes.std() > 1.5


def test_a_short_noise_goes_round(samples, random):
    found = rooms.looped(samples, 30000, random)[:]
    (start,) = np.flatnonzero(samples[:] == found[0])
    np.testing.assert_array_equal(found, np.resize(np.roll(samples[:], -start), 30000))
