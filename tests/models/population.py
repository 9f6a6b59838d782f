"""Gaussian speakers, and a back end trained on them."""

import numpy as np

from sidtool.models.base import Bank

COLUMNS = [f"c{n}" for n in range(10)]


def population(random, speakers=12, utterances=4):
    centres = 0.5 * random.normal(size=(speakers, 1, 1, len(COLUMNS)))
    noise = random.normal(size=(speakers, utterances, 200, len(COLUMNS)))
    return [list(speech) for speech in (centres + noise).astype(np.float32)]


def trained(back_end, speakers):
    shared = back_end.fit_shared(speakers, columns=COLUMNS, seed=0, jobs=1)
    bank = Bank.of([back_end.trainer(shared)(speech, None) for speech in speakers])
    return shared, back_end.scorer(shared, bank)
