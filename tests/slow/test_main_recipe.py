"""recipes/ntimit/run.sh on 420 real voices, from audio to the table."""

import json


def test_the_main_experiment_on_real_speech(shell, project, corpora, tmp_path):
    printed = shell(project / "recipes/ntimit/run.sh", corpora / "phone420", tmp_path)
    assert all(word in printed for word in ("pooled", "single", "oracle", "McNemar"))
    for trials, count, least in (("pooled", 420, (83, 80, 83)), ("single", 840, (69, 67, 69))):
        systems = json.loads((tmp_path / trials / "results.json").read_text())["systems"]
        assert [(s["name"], s["trials"]) for s in systems] == [
            (name, count) for name in ("PFS", "LPCC", "2-best")
        ]
        assert all(s["accuracy"] >= rate for s, rate in zip(systems, least, strict=True))
