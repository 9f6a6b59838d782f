"""The lines of a Kaldi list that end in `|`, which run a shell command if the user allows it."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import IO

from sidtool.corpus.utterance import Command


class CommandFailed(Exception):
    """The cause and the remedy. The caller adds the command."""


def refusal(origins: Sequence[str]) -> list[str]:
    """One message for all these lines ("file:line") that were not allowed to run, if any."""
    others = f" (and {len(origins) - 1} more)" if len(origins) > 1 else ""
    return [
        f"{origin}: this line{others} ends in | and would run a shell command; "
        "give --allow-commands if you trust the list"
        for origin in origins[:1]
    ]


def run_command(command: Command, stack: ExitStack) -> IO[bytes]:
    """A temporary file, which `stack` closes, of all the command's output."""
    import subprocess
    import tempfile

    output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    done = subprocess.run(
        command[:-1], shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE
    )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise CommandFailed(
            f"the command failed with status {done.returncode} ({said}); correct it"
        )
    output.seek(0)
    return output
