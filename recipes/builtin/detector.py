"""Fit the speech detector that ships as sidtool/builtin/detector.npz.

    python recipes/builtin/detector.py CORPORA SOUNDS sidtool/builtin/detector.npz

It needs PyTorch (`pip install torch==2.13.0`), which sidtool itself does not, and these Debian
packages, whose sounds it reads under --share:

    fluidsynth fluid-soundfont-gm sonic-pi-samples drascula-music a7xpg-data gunroar-data
    mu-cade-data noiz2sa-data parsec47-data rrootage-data titanion-data torus-trooper-data
    tumiki-fighters-data

It takes half an hour on one core, and prints its errors on people, noises and music that it kept
out of the fit. Recorded noises are scarce, so a short second fit then takes in those too.
"""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from detector_material import Material, gather
from detector_scenes import LENGTH, scene
from threadpoolctl import threadpool_limits

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.features.detector import RATE, speech_probabilities, speech_times
from sidtool.features.speech_network import (
    BANDS,
    FRAMER,
    Weights,
    band_powers,
    log_odds,
    network_input,
)

CHECKING_SCENES = 600
REFINING_SCENES, REFINING_STEPS = 4000, 1400
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def labelled_scenes(material: Material, count: int, seed: int) -> tuple[Array, Array]:
    """Band powers (count, frames, BANDS), and whether each frame (count, frames) is speech."""
    frames = FRAMER.count(np.empty(LENGTH))
    powers, labels = np.empty((count, frames, BANDS), np.float32), np.empty((count, frames), bool)
    for number in range(count):
        sound, spoken = scene(material, generator(seed, "scene", number))
        powers[number] = band_powers(sound)
        labels[number] = spoken[FRAMER.length // 2 :: FRAMER.shift][:frames]
    return powers, labels


def errors(weights: Weights, powers: Array, labels: Array) -> str:
    """The shares of frames that are wrong at even odds."""
    found = np.stack([log_odds(network_input(each), weights) > 0 for each in powers])
    silent = ~labels.any(axis=1)
    return (
        f"missed {np.mean(~found[labels]):.2%} of speech, took {np.mean(found[~labels]):.2%} "
        f"of the rest for it, and {np.mean(found[silent]):.2%} of scenes without speech"
    )


def leaks(weights: Weights, recordings: list[Array]) -> str:
    """The seconds that are taken for speech in each of `recordings`, which hold none."""
    found = [np.diff(speech_times(speech_probabilities(r, weights))).sum() for r in recordings]
    return f"{np.round(found, 2).tolist()} of {sum(map(len, recordings)) / RATE:.0f} s in all"


def with_all_noises(fitting: Material, checking: Material) -> Material:
    """`fitting` and the noises of `checking`, which count double as they are new to the network."""
    return replace(fitting, noises=fitting.noises + 2 * checking.noises)


@click.command(help=__doc__.partition("\n")[0], context_settings={"show_default": True})
@click.argument("corpora", type=FOLDER)
@click.argument("sounds", type=FOLDER)
@click.argument("out", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--share", type=FOLDER, default="/usr/share", help="Where Debian's data lies.")
@click.option("--scenes", default=13000, help="Scenes of 6 s to fit on.")
@click.option("--steps", default=10500, help="Batches of 90 s to fit on.")
@click.option("--seed", default=0)
def main(
    corpora: Path, sounds: Path, out: Path, share: Path, scenes: int, steps: int, seed: int
) -> None:
    from detector_training import fit

    with threadpool_limits(1):
        fitting, checking = gather(corpora, sounds, share, seed)
        weights = fit(*labelled_scenes(fitting, scenes, seed), steps, seed)
        print(errors(weights, *labelled_scenes(checking, CHECKING_SCENES, seed + 1)))
        print("noises:", leaks(weights, checking.noises))
        np.savez(out, **weights)
        more = labelled_scenes(with_all_noises(fitting, checking), REFINING_SCENES, seed + 2)
        weights = fit(*more, REFINING_STEPS, seed, weights)
        np.savez(out, **weights)
        print("music:", leaks(weights, checking.music))


if __name__ == "__main__":
    main()
