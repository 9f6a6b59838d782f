"""sherpa-onnx with a process on each core: sherpa_peer.py NETWORK LIST OUT.npy JOBS.

It embeds each file of LIST whole, as its own examples do.
"""

import os
import sys
from functools import cache
from multiprocessing import Pool
from pathlib import Path
from typing import Any

import numpy as np
import sherpa_onnx
import soundfile


@cache
def extractor(network: str) -> Any:
    config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=network, num_threads=1)
    return sherpa_onnx.SpeakerEmbeddingExtractor(config)


def embed(network: str, samples: Any, rate: int) -> Any:
    stream = extractor(network).create_stream()
    stream.accept_waveform(sample_rate=rate, waveform=samples)
    stream.input_finished()
    return extractor(network).compute(stream)


def embed_file(network: str, path: str) -> Any:
    return embed(network, *soundfile.read(path, dtype="float32"))


if __name__ == "__main__":
    network, listing, output, jobs = sys.argv[1:]
    tasks = [(network, path) for path in Path(listing).read_text().splitlines()]
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # It logs three lines for each 8 kHz file.
    with Pool(min(int(jobs), len(tasks))) as pool:
        np.save(output, pool.starmap(embed_file, tasks, chunksize=max(1, len(tasks) // 200)))
