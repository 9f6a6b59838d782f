"""What making a release's folder and testing it have in common."""

import json
from pathlib import Path

from tests.fixtures.people import toy_network


def write_networks():
    """The network that the frozen model was fitted with, and a user's own."""
    toy_network("toy.onnx")
    toy_network("own.onnx", seed=1)


def answer(sidtool, question):
    """What the last of some commands gives: lines of JSON, or each pair's score in new.txt."""
    *_, output = [sidtool(*command.split()) for command in question.split(" && ")]
    if "--json" in question:
        return [json.loads(line) for line in output.splitlines()]
    lines = (line.rsplit(None, 1) for line in Path("new.txt").read_text("utf-8").splitlines())
    return {pair: float(score) for pair, score in lines}
