"""The GMM experiment in librosa and scikit-learn: float32, blocked, a process for each job.

Usage: sklearn_peer.py extract|train|score|accuracy default|tuned DATA WORK JOBS

"default" leaves EM to scikit-learn's k-means start and tolerance. "tuned" gives it sidtool's start,
stopping rule and heavy variance smoothing, which makes it both faster and more accurate.
"""

import pickle
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

Array = NDArray[Any]
FRAME_BLOCK = 4096


def read_list(path: Path) -> dict[str, str]:
    return dict(line.split(maxsplit=1) for line in path.read_text().splitlines())


def in_parallel(
    function: Callable[..., list[Any]], items: Sequence[Any], jobs: int, *more: Any
) -> list[Any]:
    shares = [
        items[len(items) * job // jobs : len(items) * (job + 1) // jobs] for job in range(jobs)
    ]
    parts = Parallel(jobs, backend="multiprocessing")(
        delayed(function)(one, *more) for one in shares
    )
    return [result for part in parts for result in part]


def extract(paths: Sequence[str]) -> list[Array]:
    import librosa
    import soundfile

    bank = librosa.filters.mel(sr=8000, n_fft=256, n_mels=40)  # Once, not for every file.
    results = []
    for path in paths:
        samples, rate = soundfile.read(path, dtype="float32")
        samples = librosa.resample(samples, orig_sr=rate, target_sr=8000)
        samples[1:] -= 0.97 * samples[:-1]
        spectrum = librosa.stft(
            samples, n_fft=256, win_length=160, hop_length=80, window="hamming", center=False
        )
        power = np.abs(spectrum) ** 2
        levels = np.log(power.sum(axis=0) + 1e-20)
        noise, speech = np.quantile(levels, [0.05, 0.95])
        mel = bank @ power[:, levels >= noise + 0.15 * (speech - noise)]
        results.append(librosa.feature.mfcc(S=librosa.power_to_db(mel), n_mfcc=31)[1:].T.copy())
    return results


def train(speech: Sequence[Array], tuned: bool) -> list[Any]:
    from sklearn.mixture import GaussianMixture

    options = {"init_params": "random_from_data", "tol": 0.1, "reg_covar": 0.25} if tuned else {}
    return [
        GaussianMixture(32, covariance_type="diag", random_state=0, **options).fit(x)
        for x in speech
    ]


def score(models: Sequence[Any], frames: Array, starts: Array) -> list[Array]:
    blocks = [frames[i : i + FRAME_BLOCK] for i in range(0, len(frames), FRAME_BLOCK)]
    return [
        np.add.reduceat(np.concatenate([m.score_samples(b) for b in blocks]), starts)
        for m in models
    ]


def main(stage: str, tuning: str, data: Path, work: Path, jobs: int) -> None:
    def load(name: str) -> Any:
        return pickle.loads((work / name).read_bytes())

    def save(name: str, value: Any) -> None:
        (work / name).write_bytes(pickle.dumps(value))

    enrolled, tests = read_list(data / "enroll/spk2utt"), read_list(data / "test/utt2spk")
    if stage == "extract":
        paths = read_list(data / "all/wav.scp")
        matrices = in_parallel(extract, list(paths.values()), jobs)
        scale = np.concatenate(matrices[::20]).std(axis=0)  # reg_covar is one number for all.
        save(
            "features", {name: matrix / scale for name, matrix in zip(paths, matrices, strict=True)}
        )
    elif stage == "train":
        features = load("features")
        speech = [np.concatenate([features[u] for u in own.split()]) for own in enrolled.values()]
        save("models", in_parallel(train, speech, jobs, tuning == "tuned"))
    elif stage == "score":
        import sklearn

        sklearn.set_config(assume_finite=True)
        features = load("features")
        starts = np.cumsum([0, *(len(features[name]) for name in tests)])[:-1]
        frames = np.concatenate([features[name] for name in tests])
        save("scores", np.array(in_parallel(score, load("models"), jobs, frames, starts)))
    else:
        named = np.array(list(enrolled))[load("scores").argmax(axis=0)]
        print(100 * np.mean(named == np.array(list(tests.values()))))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]), int(sys.argv[5]))
