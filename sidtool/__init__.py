"""Tell who is speaking: among a few people or thousands, on the telephone or in a room."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from sidtool.corpus.turns import Turn
    from sidtool.errors import SidtoolError
    from sidtool.recognition.answers import Candidate, Comparison, Identification, Verification
    from sidtool.recognizer import Recognizer
    from sidtool.steps.cluster import Clustered, cluster
    from sidtool.steps.compare import compare
    from sidtool.steps.diarize import diarize
    from sidtool.steps.enroll import Enrollment, enroll

__all__ = [
    "Candidate",
    "Clustered",
    "Comparison",
    "Enrollment",
    "Identification",
    "Recognizer",
    "SidtoolError",
    "Turn",
    "Verification",
    "cluster",
    "compare",
    "diarize",
    "enroll",
]
_HOMES = {  # Each is imported when it is first used, so that `sidtool --help` stays quick.
    "corpus.turns": ("Turn",),
    "errors": ("SidtoolError",),
    "recognition.answers": ("Candidate", "Comparison", "Identification", "Verification"),
    "recognizer": ("Recognizer",),
    "steps.cluster": ("Clustered", "cluster"),
    "steps.compare": ("compare",),
    "steps.diarize": ("diarize",),
    "steps.enroll": ("Enrollment", "enroll"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
