"""recipes/demo/run.sh, with no internet."""

import re


def check_everyday(printed, system):
    assert "call.wav\tAnn\t" in printed and "stranger.wav\tunknown" in printed
    turns = re.findall(r"^0:\S+ +0:\S+ +(\w+)$", printed, re.MULTILINE)
    assert turns == ["Ann", "unknown1", "Bo", "Ann"]
    assert "synthetic" in printed and system in printed.splitlines()[-1]


def test_offline_it_shows_both_paths_and_says_that_it_had_no_network(shell, project, tmp_path):
    offline = {"SIDTOOL_NETWORK": ""} | dict.fromkeys(
        ("HF_HUB_CACHE", "XDG_CACHE_HOME"), str(tmp_path / "cache")
    )
    printed = shell(project / "recipes/demo/run.sh", tmp_path / "my demo", **offline)
    assert "McNemar" in printed
    check_everyday(printed, "no speaker network")


def test_it_says_when_it_had_the_network(shell, project, campplus, tmp_path, monkeypatch):
    monkeypatch.chdir(campplus.parent)
    line = (project / "recipes/demo/run.sh", "--stage", "6", tmp_path)
    check_everyday(shell(*line, SIDTOOL_NETWORK=campplus.name), "(CAM++)")
