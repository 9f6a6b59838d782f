"""The `sidtool` command: finds the subcommand, and turns every failure into one line."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

import click

from sidtool import __version__
from sidtool.cli.config import add_config_option
from sidtool.cli.interrupts import heeding_ctrl_c
from sidtool.errors import SettingError, SidtoolError, describe_os_error

COMMANDS = {  # Each is the `command` of the module of that name, imported only when it is used.
    "Everyday use": {
        "enroll": "Add people to an archive of known voices.",
        "identify": "Say who is speaking in recordings.",
        "verify": "Say whether recordings are of one enrolled person.",
        "compare": "Say whether two recordings are of one person.",
        "diarize": "Say who spoke when in a conversation.",
        "cluster": "Group recordings by voice.",
    },
    "Corpora": {
        "prepare": "Make data directories from a known corpus.",
        "validate": "List every problem of a corpus.",
        "subset": "Choose speakers, utterances or seconds of a corpus.",
        "simulate": "Pass a corpus through a telephone line and codec.",
    },
    "Experiments": {
        "extract": "Compute features.",
        "select": "Rank features by Fisher coefficient and choose some.",
        "train": "Train a model for each speaker.",
        "group": "Make each trial's short list with a group detector.",
        "score": "Score trials against speakers.",
        "rescore": "Let a second system decide the close calls.",
        "crossval": "Score held-out enrollment speech, for development.",
        "normalise": "Make scores comparable between trials.",
        "fuse": "Combine and calibrate several systems' scores.",
        "evaluate": "Measure and compare systems.",
        "report": "Gather a recipe's experiments into one page.",
    },
    "Archives": {
        "info": "Say what an archive is and what made it.",
        "merge": "Join the shards of one job.",
        "export": "Write features or scores for Kaldi, HTK or a spreadsheet.",
        "import": "Read features from Kaldi, HTK or NumPy, or a list of scores.",
    },
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in COMMANDS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"sidtool.cli.{'import_' if cmd_name == 'import' else cmd_name}")
        command: click.Command = module.command
        command.name = cmd_name
        add_config_option(command, sections=self.list_commands(ctx))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in COMMANDS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", line) for name, line in section.items()])


@click.group(
    cls=Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    },
    epilog="Example: sidtool enroll voices/ people.h5 && sidtool identify people.h5 call.wav",
)
@click.version_option(__version__, prog_name="sidtool")
@click.option("-q", "--quiet", is_flag=True, help="Log only warnings and errors.")
def sidtool(quiet: bool) -> None:
    """Tell who is speaking: among a few people or thousands, on the telephone or in a room."""
    logging.getLogger("sidtool").setLevel(logging.WARNING if quiet else logging.INFO)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and give its exit status."""
    logger, handler = logging.getLogger("sidtool"), logging.StreamHandler()
    logger.addHandler(handler)
    try:
        with heeding_ctrl_c():
            status = sidtool.main(arguments, "sidtool", standalone_mode=False)
        sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "sidtool"
        return _fail(f"{' '.join(error.format_message().split())} See `{command} --help`.", 2)
    except SettingError as error:
        from sidtool.settings import with_flags

        return _fail(with_flags(error))
    except (SidtoolError, click.ClickException) as error:
        return _fail(str(error))
    except (click.Abort, KeyboardInterrupt):
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(describe_os_error(error))
    except MemoryError:
        return _fail("out of memory; try fewer --jobs, or --shard")
    finally:
        logger.removeHandler(handler)


def main() -> None:
    # The workers are the parallelism; a pool of BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _fill_closed_streams()
    status = run()
    _drop_unwritable_output()
    gc.freeze()  # A last collection would only delay the exit.
    sys.exit(status)


def _fill_closed_streams() -> None:
    """Otherwise the next file to be opened takes a closed one's number, and gets its messages."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            null = open(os.devnull, mode, errors="replace")  # noqa: SIM115
            os.set_inheritable(null.fileno(), True)
            setattr(sys, name, null)


def _drop_unwritable_output() -> None:
    """Python would try it again as it exits, and then complain and change the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _fail(message: str, status: int = 1) -> int:
    with suppress(OSError):  # Standard error itself may be what failed.
        click.echo(f"sidtool: error: {message}", err=True)
    return status
