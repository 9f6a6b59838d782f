import json

import pytest


@pytest.fixture
def train(cli, exp, tmp_path):
    def run(runner, contents, *options):
        (tmp_path / "conf.toml").write_bytes(contents)
        config = ["--config", tmp_path / "conf.toml"]
        return runner("train", *options, *config, exp / "pfs.h5", tmp_path / "models.h5")

    return run


@pytest.mark.parametrize(
    "contents",
    [
        b'mixtures = 2\nvariance-floor = 0.25\ncolumns = ["pfs1", "pfs2"]\n',
        b'\xef\xbb\xbf\r\n# mine\r\nmixtures\t=\t"2"\r\n'
        b'\r\nvariance_floor=0.25\r\ncolumns="pfs1, pfs2"',
        b'mixtures = 9\n[extract]\nfeat = "lpcc"\n'
        b'[train]\nmixtures = 2\nvariance-floor = 0.25\ncolumns = "pfs1,pfs2"',
    ],
)
def test_a_file_supplies_options_however_it_was_saved(cli, train, tmp_path, contents):
    train(cli, contents)
    found = json.loads(cli("info", "--json", tmp_path / "models.h5"))
    back_end = found["config"]["back_end"]
    assert (back_end["mixtures"], back_end["variance_floor"]) == (2, 0.25)
    assert found["columns"] == ["pfs1", "pfs2"]


def test_the_command_line_overrides_the_file(cli, train, tmp_path):
    train(cli, b"mixtures = 2", "--mixtures", 3)
    assert "mixtures: 3\n" in cli("info", tmp_path / "models.h5")


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"mixturs = 2", "mixturs is not an option"),
        (b"[trian]\nmixtures = 2", "[trian] is not the name of a command"),
        (b"mixtures = 2.5", "not a valid integer"),
        (b"variance-floor = 0,5", "line 1"),
        (b"--mixtures=2\nmodel = gmm", "line 2"),
        (b"variance-floor = 0.1\nvariance_floor = 0.2", "twice"),
        ("mixtures = 2".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_file_names_itself_and_the_cause(cli, train, contents, cause):
    message = train(cli.error, contents)
    assert "conf.toml" in message and cause in message


def test_several_files_all_apply_in_order(cli, train, tmp_path):
    (tmp_path / "chosen.toml").write_text('columns = ["pfs2"]\nmixtures = 9')
    train(cli, b"mixtures = 2", "--config", tmp_path / "chosen.toml")
    found = json.loads(cli("info", "--json", tmp_path / "models.h5"))
    assert (found["columns"], found["config"]["back_end"]["mixtures"]) == (["pfs2"], 2)
