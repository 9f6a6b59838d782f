"""Opening an archive of whichever kind it is."""

from sidtool.archive.base import Archive, kind_of
from sidtool.archive.features import FeatureArchive
from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive
from sidtool.errors import SidtoolError
from sidtool.files import StrPath

KINDS: dict[str | None, type[Archive]] = {
    reader.kind: reader for reader in (FeatureArchive, ModelArchive, ScoreArchive)
}


def open_any(path: StrPath) -> Archive:
    """A whole archive or a shard, checked as its kind requires."""
    kind = kind_of(path)
    if kind not in KINDS:
        raise SidtoolError(f"{path}: an archive of unknown kind {kind!r}; upgrade sidtool")
    return KINDS[kind](path, allow_shard=True)


def open_models(path: StrPath) -> ModelArchive:
    """Models to score with: from `train`, or people from `enroll`."""
    archive = ModelArchive(path)
    if "people" not in archive.file or archive.format_version == 1:  # Those are plain models too.
        return archive
    archive.file.close()
    from sidtool.archive.people import PeopleArchive

    return PeopleArchive(path)
