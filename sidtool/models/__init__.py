"""Back ends: feature vectors in, speaker models and scores out."""

from sidtool.models.base import BackEnd
from sidtool.settings import Registry

BACK_ENDS = Registry[BackEnd](
    "model",
    {
        "gmm": "sidtool.models.gmm:Gmm",
        "map": "sidtool.models.map:Map",
        "isv": "sidtool.models.isv:Isv",
        "plda": "sidtool.models.plda:Plda",
        "cosine": "sidtool.models.cosine:Cosine",
        "fusion": "sidtool.models.fusion:Fusion",
        "knn": "sidtool.models.knn:Knn",
        "near-average": "sidtool.models.near_average:NearAverage",
        "svm": "sidtool.models.svm:Svm",
    },
)
