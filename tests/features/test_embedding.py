"""The network as a front end, and the pieces of speech that it hears."""

import json

import kaldi_native_fbank as knf
import numpy as np
import pytest
import soxr

from sidtool.corpus.audio import read_audio
from sidtool.corpus.voices import make_voice, speak
from sidtool.features.network import CAMPPLUS, open_network, same_network
from sidtool.features.pieces import Segmenter
from sidtool.onnx_runtime import open_session
from tests.fixtures.chain import dense
from tests.fixtures.people import toy_network


def reference(path, port, samples, window="povey"):
    options = knf.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    options.frame_opts.window_type = window
    banks = knf.OnlineFbank(options)
    banks.accept_waveform(16000, samples)
    frames = np.array([banks.get_frame(i) for i in range(banks.num_frames_ready)])
    (vector,) = open_session(str(path)).run(None, {port: (frames - frames.mean(axis=0))[None]})[0]
    return vector / np.linalg.norm(vector)


def test_campplus_is_recognised_and_fed_as_kaldi_would(campplus, readers):
    samples = read_audio(readers.files(readers.names[0])[0], rate=16000).samples[:]
    network = open_network(str(campplus))
    assert same_network(network.fingerprint, CAMPPLUS)
    assert network.embed(samples) @ reference(campplus, "x", samples) > 0.9999


def test_a_wespeaker_export_gets_its_own_window_and_scale(tmp_path, random):
    path = toy_network(tmp_path / "we.onnx", ports=("feats", "embs"))
    samples = speak(make_voice(0), rate=16000) + 1e-4 * random.normal(size=48000)
    found = open_network(str(path)).embed(samples.astype(np.float32))
    assert found == pytest.approx(reference(path, "feats", samples * 32768, "hamming"), abs=1e-3)


def test_embeddings_go_through_the_research_chain(cli, voices, toy, tmp_path):
    known, test = (
        voices.folder(tmp_path / n, range(4), s) for n, s in (("k", range(4)), ("t", [4]))
    )
    assert "need a network" in cli.error("extract", "--feat", "embedding", known, tmp_path / "f.h5")
    cli("extract", "--feat", "embedding", "--network", toy, known, tmp_path / "f.h5")
    found = json.loads(cli("info", "--json", tmp_path / "f.h5"))
    assert (found["vectors"], len(found["columns"])) == (16, 32)
    other = toy_network(tmp_path / "other.onnx", seed=1)
    for model in ("cosine", "plda"):
        cli("train", "--model", model, tmp_path / "f.h5", tmp_path / "m.h5")
        line = ["score", tmp_path / "m.h5", test, tmp_path / "s.h5", "--network"]
        assert "another network" in cli.error(*line, other)
        cli(*line, toy)
        cli("extract", "--feat", "embedding", "--network", toy, test, tmp_path / "t.h5")
        cli("score", tmp_path / "m.h5", tmp_path / "t.h5", tmp_path / "again.h5")
        assert dense(tmp_path / "s.h5")[0] == pytest.approx(dense(tmp_path / "again.h5")[0])


def test_the_band_is_told_by_content_not_by_the_files_rate(readers, random):
    for name in readers.names[:8]:
        wide = read_audio(readers.files(name)[0], rate=16000).samples[:]
        narrow = soxr.resample(soxr.resample(wide, 16000, 8000), 8000, 16000)
        hissing = narrow + (0.01 * narrow.std() * random.normal(size=len(narrow))).astype("f4")
        rates = [Segmenter().pieces(one, 16000).rate for one in (wide, narrow, hissing)]
        assert rates == [16000, 8000, 8000]


def test_pieces_cover_the_speech_once_and_the_first_few_are_far_apart():
    ramp = np.arange(160_000, dtype=np.float32)
    pieces = Segmenter().pieces(ramp, 8000, np.array([[1.0, 8.0], [10.0, 18.0]]))
    raw = [pieces._read(i) for i in range(len(pieces))]
    assert [len(one) for one in raw] == [24000] * 5
    assert np.array_equal(np.sort(np.concatenate(raw)), np.r_[ramp[8000:64000], ramp[80000:144000]])
    assert abs(raw[0][0] - raw[1][0]) >= 48000
    assert (pieces[0].mean(), pieces[0].std()) == pytest.approx((0, 0.1), abs=1e-4)
