"""What an archive is and what made it."""

from typing import Any

from sidtool.archive.base import read
from sidtool.archive.features import FeatureArchive
from sidtool.archive.kinds import open_any
from sidtool.archive.models import ModelArchive
from sidtool.arguments import public
from sidtool.files import StrPath


@public
def info(path: StrPath) -> dict[str, Any]:
    """The archive's kind, versions, sizes and configuration; for models, who is enrolled."""
    with open_any(path) as archive:
        file = archive.file
        found: dict[str, Any] = {
            "kind": archive.kind,
            "format_version": int(file.attrs["format_version"]),
            "sidtool_version": str(file.attrs["sidtool_version"]),
        }
        if isinstance(archive, FeatureArchive):
            found |= {
                "speakers": len(set(read(file["utterances/speaker"]))),
                "utterances": len(archive.counts),
                "skipped": int((archive.counts == 0).sum()),
                "vectors": len(archive.vectors),
                "columns": archive.columns,
            }
        elif isinstance(archive, ModelArchive):
            found |= {
                "speakers": len(archive.bank),
                "utterances": len(file["sources/audio"]),
                "columns": archive.columns,
                "learned": {
                    name: one[()].item() for name, one in file["shared"].items() if one.size == 1
                },
                "enrolled": read(file["speakers/id"]).tolist(),
            }
            if "people" in file:
                found |= _of_people(path)
        else:
            found |= {
                "speakers": len(file["speakers/id"]),
                "trials": len(file["trials/id"]),
                "scores": len(file["scores"]),
            }
        return found | {"config": archive.config}


def _of_people(path: StrPath) -> dict[str, Any]:
    from sidtool.archive.people import PeopleArchive

    with PeopleArchive(path) as archive:
        people, level = archive.population, archive.strictness.level
        network = "your own" if people.model.own_network else "CAM++"
        return {
            "network": network if people.model.fingerprint else "none",
            "threshold": level(people.threshold),
            "verify_threshold": level(lambda rate: people.threshold(rate, candidates=1)),
        }
