"""From an archive to the files of Kaldi, HTK or a spreadsheet."""

import os

from sidtool.archive.base import kind_of
from sidtool.arguments import public
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.interchange.export_features import FEATURE_FORMATS, export_features
from sidtool.interchange.export_scores import SCORE_FORMATS, export_scores

FORMATS = tuple(dict.fromkeys(FEATURE_FORMATS + SCORE_FORMATS))


@public
def export(
    archive: StrPath,
    output: StrPath,
    *,
    format: str | None = None,
    subset: StrPath | None = None,
    trials: StrPath | None = None,
) -> None:
    """Write features (of a `subset`) to a new folder, or scores (of listed `trials`) to a file."""
    refuse_input_as_output(output, [archive, subset, trials])
    format = format or ("csv" if os.fspath(output).lower().endswith(".csv") else "kaldi")
    kind = kind_of(archive)
    allowed = {"features": FEATURE_FORMATS, "scores": SCORE_FORMATS}.get(kind)
    if allowed is None:
        raise SidtoolError(f"{archive}: a {kind} archive; only features and scores are exported")
    if format not in allowed:
        raise SidtoolError(
            f"{archive}: {kind} cannot be written as {format}; give --format {' or '.join(allowed)}"
        )
    unfit, option = (trials, "--trials") if kind == "features" else (subset, "--subset")
    if unfit is not None:
        raise SidtoolError(f"{archive}: a {kind} archive, to which {option} does not apply")
    if kind == "features":
        export_features(archive, output, format=format, subset=subset)
    else:
        export_scores(archive, output, format=format, trials=trials)
