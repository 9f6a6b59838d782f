"""Our filter banks against another implementation of Kaldi's."""

import numpy as np
import pytest

from sidtool.corpus.voices import make_voice, speak
from sidtool.features.fbank import filter_banks


@pytest.mark.parametrize(("window", "scale"), [("povey", 1), ("hamming", 32768)])
def test_filter_banks_are_kaldis(window, scale):
    import kaldi_native_fbank as knf

    samples = scale * speak(make_voice(0), rate=16000)
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.mel_opts.num_bins = 80
    theirs = knf.OnlineFbank(options)
    theirs.accept_waveform(16000, samples.tolist())
    theirs.input_finished()
    expected = np.array([theirs.get_frame(i) for i in range(theirs.num_frames_ready)])
    found = filter_banks(samples, rate=16000, bins=80, window=window)
    assert found.shape == expected.shape == (298, 80)
    assert np.abs(found - expected).max() < 0.02 and np.abs(found - expected).mean() < 2e-4
