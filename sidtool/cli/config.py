"""`--config FILE`: options from a TOML file, for every command."""

from collections.abc import Sequence
from typing import Any

import click

from sidtool.errors import SidtoolError
from sidtool.tomlfile import read_toml


def add_config_option(
    command: click.Command, *, sections: Sequence[str], section: str = ""
) -> None:
    """Give `command`, or each of its subcommands, the option.

    A file's top-level keys apply, and then those under the command's name, as in `[extract]`.
    """
    section = section or str(command.name)
    if isinstance(command, click.Group):
        for inner in command.commands.values():
            add_config_option(inner, sections=sections, section=section)
    elif not any("--config" in parameter.opts for parameter in command.params):

        def load(context: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> None:
            files = [_defaults(path, context, section, sections) for path in paths]
            context.default_map = {name: one[name] for one in files for name in one}

        command.params.append(
            click.Option(
                ["--config"],
                metavar="FILE",
                multiple=True,
                is_eager=True,
                expose_value=False,
                callback=load,
                help="TOML file of options; later ones, then the command line, override it.",
            )
        )


def _defaults(
    path: str, context: click.Context, section: str, sections: Sequence[str]
) -> dict[str, Any]:
    document = read_toml(path)
    tables = {key: document.pop(key) for key in list(document) if isinstance(document[key], dict)}
    if unknown := sorted(tables.keys() - set(sections)):
        raise SidtoolError(f"{path}: [{unknown[0]}] is not the name of a command")
    return _options(path, context, document) | _options(path, context, tables.get(section, {}))


def _options(path: str, context: click.Context, table: dict[str, Any]) -> dict[str, Any]:
    """The checked values of one table, by the names that click knows them by."""
    options = {
        name.removeprefix("--"): parameter
        for parameter in context.command.params
        if isinstance(parameter, click.Option) and parameter.expose_value
        for name in parameter.opts
    }
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        option = options.get(key.removeprefix("--").replace("_", "-"))
        if option is None:
            raise SidtoolError(f"{path}: {key} is not an option of `{context.command_path}`")
        if option.name in defaults:
            raise SidtoolError(f"{path}: {key} is given twice; keep one")
        # As text, so that the checks are the command line's: 2.5 is no integer there.
        words = _as_text(value if isinstance(value, list) else [value])
        given = words if option.multiple or option.nargs > 1 else ",".join(map(str, words))
        try:
            option.type_cast_value(context, given)
        except click.BadParameter as error:
            raise SidtoolError(f"{path}: {key}: {error.message}") from None
        defaults[str(option.name)] = given
    return defaults


def _as_text(items: list[Any]) -> list[Any]:
    """An option that takes pairs has a list for each."""
    return [_as_text(item) if isinstance(item, list) else str(item) for item in items]
