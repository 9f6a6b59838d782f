"""What holds for every command."""

import subprocess
import sys

import click
import pytest

from sidtool.cli.main import sidtool


def leaves(group, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from leaves(command, (*path, name))
        else:
            yield " ".join([*path, name]), command


COMMANDS = dict(leaves(sidtool))


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_explains_every_option(cli, name):
    text = " ".join(cli(*name.split(), "--help").split())
    assert f"sidtool {name}" in text.partition("Example")[2] and "--config" in text
    assert all(option.help for option in COMMANDS[name].params if isinstance(option, click.Option))


@pytest.mark.parametrize("name", COMMANDS)
def test_missing_inputs_get_one_line_and_no_output(cli, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "\n" not in cli.error(*name.split(), "--no-such-option")
    if name != "prepare synthetic":  # It has no input.
        count = sum(isinstance(p, click.Argument) for p in COMMANDS[name].params)
        assert "\n" not in cli.error(*name.split(), *(f"absent{i}" for i in range(count)))
        assert not list(tmp_path.iterdir())


def test_the_manual_lists_every_command(project):
    manual = (project / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if f"`{name.split()[0]} " not in manual] == []


@pytest.mark.parametrize("command", ["--help", "info --help", "score --help", "identify --help"])
def test_start_up_imports_nothing_heavy(command):
    line = [sys.executable, "-X", "importtime", "-m", "sidtool", *command.split()]
    report = subprocess.run(line, capture_output=True, text=True, check=True).stderr
    imported = {row.split("|")[-1].strip() for row in report.splitlines()}
    assert "click" in imported and not imported & {"scipy", "matplotlib", "av", "sklearn", "tqdm"}


def test_a_closed_pipe_is_quiet(project):
    line = [sys.executable, "-m", "sidtool", "info", project / "tests/released/0.1.0/scores.h5"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_shell_completion_offers_commands(cli, monkeypatch):
    monkeypatch.setenv("_SIDTOOL_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "sidtool ide")
    monkeypatch.setenv("COMP_CWORD", "1")
    with pytest.raises(SystemExit):
        cli()
    assert cli.capture.readouterr().out.strip() == "plain,identify"
