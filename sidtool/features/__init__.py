"""Front ends: samples in, feature vectors out."""

from sidtool.features.base import FrontEnd
from sidtool.settings import Registry

FRONT_ENDS = Registry[FrontEnd](
    "front end",
    {
        "pfs": "sidtool.features.pfs:Pfs",
        "lpcc": "sidtool.features.lpcc:Lpcc",
        "mfcc": "sidtool.features.mfcc:Mfcc",
        "plp": "sidtool.features.plp:Plp",
        "pitch": "sidtool.features.pitch:Pitch",
        "voiceprint": "sidtool.features.voiceprint:VoicePrint",
        "stack": "sidtool.features.stack:Stack",
        "embedding": "sidtool.features.embedding:Embedding",
    },
)
