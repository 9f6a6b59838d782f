"""What the recognizer answers. Every `score` is a natural-log likelihood ratio."""

from dataclasses import dataclass

BELOW, NO_SPEECH, TOO_LITTLE, UNUSABLE = (
    "below the threshold",
    "no speech",
    "too little speech",
    "unusable",
)


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and how well the speech fits."""

    speaker: str
    score: float


@dataclass(frozen=True)
class Identification:
    """Who speaks in a recording, or in its stretch from `start` to `end` seconds.

    Attributes:
        path: The file, or "" for audio from memory.
        speaker: The name, or None for unknown.
        score: That of the best candidate, or None if nothing could be compared.
        candidates: The best few, best first.
        reason: Why it is unknown: "below the threshold", "no speech", "too little speech" or
            "unusable".
        problem: What is wrong with an unusable file.
        segment: Its id, if the stretch came from a Kaldi data directory or an RTTM file.
        label: The speaker that they give it.
    """

    path: str
    speaker: str | None = None
    score: float | None = None
    candidates: tuple[Candidate, ...] = ()
    start: float = 0.0
    end: float = 0.0
    reason: str | None = None
    problem: str | None = None
    segment: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Verification:
    """Whether a recording is of the person that it is claimed to be.

    Attributes:
        path: The file, or "" for audio from memory.
        speaker: The name that was claimed.
        accepted: Whether `score` reaches `threshold`.
        score: None if nothing could be compared.
        reason: Why it was rejected, as for an `Identification`.
        problem: What is wrong with an unusable file.
    """

    path: str
    speaker: str
    accepted: bool = False
    score: float | None = None
    threshold: float | None = None
    reason: str | None = None
    problem: str | None = None

    def __bool__(self) -> bool:
        """So that `if people.verify(...)` cannot let everyone in."""
        return self.accepted


@dataclass(frozen=True)
class Comparison:
    """Whether two recordings are of one person: `same` if `score` reaches `threshold`."""

    same: bool
    score: float
    threshold: float

    def __bool__(self) -> bool:
        return self.same
