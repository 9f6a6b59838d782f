"""Which network file to use: the one named, one that was used before, or the download."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

from sidtool.download import ADDRESS, Unreachable, download
from sidtool.errors import SidtoolError
from sidtool.features.network import CAMPPLUS, Network, open_network, same_network

log = logging.getLogger(__name__)

VARIABLE = "SIDTOOL_NETWORK"
NONE = "none"

Choice = str | os.PathLike[str] | None
"""A network's file, "none", or None for what SIDTOOL_NETWORK says and else for the default."""


def named(choice: Choice) -> str:
    """The file or "none" that the user asked for; empty if neither."""
    return os.fspath(choice or os.environ.get(VARIABLE, ""))


def for_new_work(choice: Choice, *, offline: str = "") -> Network | None:
    """The network that the user chose, or the default.

    If that cannot be fetched, `offline` is logged as what happens instead; or, if it is empty,
    that is an error.
    """
    if (name := named(choice)) == NONE:
        return None
    try:
        network = (None if name else _remembered(CAMPPLUS)) or open_network(name or download())
    except Unreachable as error:
        remedy = f"online, or with --network and a copy of {ADDRESS}"
        if not offline:
            raise SidtoolError(f"no speaker network: {error}; run again {remedy}") from None
        log.warning("%s, so %s; to gain it, start afresh %s", error, offline, remedy)
        return None
    _remember(network)
    return network


def matching(fingerprint: str, choice: Choice) -> Network:
    """The network that an archive was made with. The caller adds the archive's name to errors.

    An archive names no file, because a stranger's must not make us read one.
    """
    if (name := named(choice)) == NONE:
        raise SidtoolError(
            "it was made with a speaker network and cannot work without; leave out --network none "
            f"(or {VARIABLE}), or make it again from the audio with that option"
        )
    if not name:
        if network := _remembered(fingerprint):
            return network
        if not same_network(fingerprint, CAMPPLUS):
            raise SidtoolError("the network that made it is not at hand; give it with --network")
    found = for_new_work(choice)
    if found is None or not same_network(found.fingerprint, fingerprint):
        raise SidtoolError(
            f"it was made with another network than {name or 'the default'}; give that one with "
            "--network, or make it again from the audio"
        )
    return found


def _remembered(fingerprint: str) -> Network | None:
    with suppress(SidtoolError):  # The file may have gone, or changed.
        network = open_network(os.fspath(_link(fingerprint)))
        if same_network(network.fingerprint, fingerprint):
            return network
    return None


def _remember(network: Network) -> None:
    """Note where this network is, so that archives made with it need no --network."""
    link = _link(network.fingerprint)
    with suppress(OSError):  # A read-only home only means naming the file each time.
        if os.path.realpath(link) != network.path:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(network.path)


def _link(fingerprint: str) -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    name = hashlib.sha256(fingerprint.encode()).hexdigest()[:16]
    return Path(cache, "sidtool", f"{'campplus' if same_network(fingerprint, CAMPPLUS) else name}")
