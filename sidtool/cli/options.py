"""The options that several commands share, so that each means the same everywhere."""

import re
from collections.abc import Callable, Mapping
from dataclasses import Field, fields
from typing import Any, TypeVar

import click

from sidtool.archive.shards import Shard
from sidtool.settings import Registry, S, Settings, flag

F = TypeVar("F", bound=Callable[..., Any])

jobs = click.option(
    "--jobs", type=click.IntRange(1), show_default="usable cores", help="Workers at once."
)
seed = click.option("--seed", type=click.IntRange(0), default=0, help="Seed of the random choices.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
subset = click.option("--subset", metavar="DATA", help="Use only the utterances of this corpus.")
enroll_subset = click.option(
    "--enroll-subset", metavar="DATA", help="Enroll only the utterances of this corpus."
)
pool = click.option(
    "--pool", is_flag=True, help="One trial for each test speaker, not each utterance."
)
allow_overlap = click.option(
    "--allow-overlap", is_flag=True, help="Allow test audio that was also enrolled."
)
channel = click.option(
    "--channel", metavar="N|mix", help="The channel to use, from 0, or mix for a room recording."
)
allow_commands = click.option(
    "--allow-commands", is_flag=True, help="Run the wav.scp lines that end in |."
)
paper = click.option(
    "--paper", is_flag=True, help="Also save the report's charts as PDF and SVG, tables as LaTeX."
)
skip_bad = click.option("--skip-bad", is_flag=True, help="Go on without unusable audio.")
network = click.option(
    "--network",
    metavar="FILE|none",
    show_default="$SIDTOOL_NETWORK, or the download",
    help="The speaker network, in ONNX form.",
)


def strictness(rate_help: str, default: str) -> Callable[[F], F]:
    """The two ways of setting a threshold."""
    false_accept = click.option(
        "--false-accept", type=float, metavar="PERCENT", show_default=default, help=rate_help
    )
    threshold = click.option(
        "--threshold", type=float, metavar="SCORE", help="The least score, instead of that rate."
    )
    return lambda function: false_accept(threshold(function))


def audio(function: F) -> F:
    """The options of reading a corpus's audio."""
    return channel(allow_commands(skip_bad(function)))


def names(_: click.Context, __: click.Parameter, value: str | None) -> list[str] | None:
    """The callback of an option that lists names between commas."""
    return None if value is None else [name.strip() for name in value.split(",")]


columns = click.option(
    "--columns", metavar="NAME,...", callback=names, show_default="all", help="Dimensions to use."
)


def positions(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    """The numbers of a list such as 0,1,2 or 0-5,8."""
    if text is None:
        return None
    numbers: list[int] = []
    for item in text.split(","):
        match = re.fullmatch(r"([0-9]{1,6})(?:-([0-9]{1,6}))?", item.strip())
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not span:
            raise click.BadParameter(f"{text!r} is not a list of numbers such as 8,9 or 0-5")
        numbers += span
    return numbers


def _shard(_: click.Context, __: click.Parameter, value: str | None) -> Shard | None:
    if value is None:
        return None
    index, _slash, count = value.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise click.BadParameter(f"{value!r} is not of the form I/N, such as 2/4.")
    return Shard(int(index), int(count))


shard = click.option(
    "--shard", metavar="I/N", callback=_shard, help="Do part I of N, for `sidtool merge` to join."
)


def choice_of(registry: Registry[S], option: str, default: str) -> Callable[[F], F]:
    """An option that chooses from `registry`, and one for each setting of any of its entries.

    The command receives those that were not given as None; `chosen` builds the result.
    """
    classes = registry.classes()
    owners: dict[str, dict[str, Field[Any]]] = {}
    for kind in classes:
        for item in _offered(kind):
            owners.setdefault(item.name, {})[kind.name] = item

    def decorate(function: F) -> F:
        for name, items in reversed(owners.items()):
            function = _setting_option(name, items, everyone=len(items) == len(classes))(function)
        about = f"The {registry.role}.  [default: {default}]"
        return click.option(
            option, "choice", type=click.Choice(list(registry.entries)), help=about
        )(function)

    return decorate


def chosen(registry: Registry[S], default: str, options: dict[str, Any]) -> S | None:
    """Take the options of `choice_of` out of `options`; None if none of them was given."""
    keys = {"choice"} | {item.name for kind in registry.classes() for item in _offered(kind)}
    given = {name: value for name in keys if (value := options.pop(name)) is not None}
    return registry.build({"name": given.pop("choice", default), **given}) if given else None


def _offered(kind: type[Settings]) -> list[Field[Any]]:
    return [item for item in fields(kind) if item.metadata["option"]]


def _setting_option(
    name: str, items: Mapping[str, Field[Any]], *, everyone: bool
) -> Callable[[F], F]:
    """One option for the settings that share a name; its help gives each one's default."""
    meanings: dict[str, dict[Any, list[str]]] = {}
    for owner, item in items.items():
        meanings.setdefault(item.metadata["help"], {}).setdefault(item.default, []).append(owner)
    parts = []
    for meaning, defaults in meanings.items():
        plain = everyone and len(meanings) == len(defaults) == 1
        shown = [
            f"{'default' if plain else ', '.join(who)}: {_show(v)}" for v, who in defaults.items()
        ]
        parts.append(f"{meaning}  [{'; '.join(shown)}]")
    about, first = " ".join(parts), next(iter(items.values()))
    if isinstance(first.default, bool):
        both = f"{flag(name)}/{flag('no_' + name)}"
        return click.option(both, name, default=None, show_default=False, help=about)
    choices = list(dict.fromkeys(c for item in items.values() for c in item.metadata["choices"]))
    kind = click.Choice(choices) if choices else type(first.default)
    return click.option(flag(name), name, type=kind, help=about)


def _show(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:g}" if isinstance(value, float) else str(value)
