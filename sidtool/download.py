"""The one download: the pretrained speaker network, from the Hugging Face hub."""

import hashlib
import logging
import os
from pathlib import Path

from sidtool.errors import SidtoolError

log = logging.getLogger(__name__)

REPOSITORY = "csukuangfj/speaker-embedding-models"
FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
REVISION = "0743f301363dec56491a490f6d6cbc9d67f9a3bf"
SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"
ADDRESS = f"https://huggingface.co/{REPOSITORY}/resolve/{REVISION}/{FILE}"
PATIENCE_SECONDS = 3.0


class Unreachable(SidtoolError):
    """The hub did not offer the file, as on a machine with no internet."""


def download() -> str:
    """The path of the checked file in huggingface_hub's cache, fetched first if it is not there."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Only heeded if set before the import.
    import huggingface_hub as hub

    path = hub.try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION)
    if not isinstance(path, str):
        # The errors of its HTTP library differ between versions, and share no base class.
        try:  # One quick question first, since the download itself retries for a long time.
            url = hub.hf_hub_url(REPOSITORY, FILE, revision=REVISION)
            hub.get_hf_file_metadata(url, token=False, timeout=PATIENCE_SECONDS)
        except Exception as error:
            raise Unreachable(f"the hub cannot be reached ({_cause(error)})") from None
        log.info("downloading the speaker network, once (28 MB)")
        chatter = logging.getLogger("huggingface_hub")
        level = chatter.level
        chatter.setLevel(logging.ERROR)  # It would report every attempt to resume.
        try:
            path = hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION, token=False)
        except Exception as error:
            raise SidtoolError(
                f"the download of the speaker network failed ({_cause(error)}); run again, or "
                "give --network FILE or --network none"
            ) from None
        finally:
            chatter.setLevel(level)
    with open(path, "rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != SHA256:
            for copy in (Path(path).resolve(), Path(path)):  # The cache links names to contents.
                copy.unlink(missing_ok=True)
            raise SidtoolError(
                "the downloaded speaker network has the wrong checksum, and was deleted; run "
                "again, or give --network FILE or --network none"
            )
    return path


def _cause(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    return f"HTTP {status}" if status else type(error).__name__
