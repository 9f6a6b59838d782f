"""Finding the speaker network: named, remembered, downloaded from a hub on loopback, or absent."""

import hashlib
import os
import shutil
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sidtool import download
from sidtool.steps.info import info
from tests.fixtures.people import toy_network

# The pins name the real file, so the process under test gets those of the toy.
MAIN = "import sys, sidtool.download as d; d.SHA256 = sys.argv.pop(1); import sidtool.__main__"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", download.REVISION)
        self.send_header("ETag", '"abc"')
        self.send_header("Content-Length", str(self.server.size))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(toy):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.content, server.status, server.asked = toy.read_bytes(), 200, []
        server.size = len(server.content)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def online(voices, toy, tmp_path):
    """Runs `enroll` with nothing cached, against the hub on a port."""
    known = voices.folder(tmp_path / "known", [0, 1], [0])

    def run(port, archive="p.h5"):
        kept = {n: v for n, v in os.environ.items() if not n.startswith(("HF_", "SIDTOOL_"))}
        kept |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "hf"),
            "XDG_CACHE_HOME": str(tmp_path),
        }
        pin = hashlib.sha256(toy.read_bytes()).hexdigest()
        line = [sys.executable, "-c", MAIN, pin, "--quiet", "enroll", known, tmp_path / archive]
        return subprocess.run(line, env=kept | {"no_proxy": "*"}, capture_output=True, text=True)

    return run


def test_the_network_is_downloaded_once_and_nothing_else_is_asked(hub, online, tmp_path):
    assert online(hub.server_port).returncode == 0
    assert info(tmp_path / "p.h5")["network"] != "none"
    assert set(hub.asked) == {download.ADDRESS.removeprefix("https://huggingface.co")}
    hub.asked.clear()
    assert online(hub.server_port, "second.h5").returncode == 0
    assert hub.asked == []


@pytest.mark.parametrize("fault", ["wrong", "cut"])
def test_a_bad_download_is_one_line_and_is_not_kept(hub, online, toy, tmp_path, fault):
    hub.content = hub.content[::-1] if fault == "wrong" else hub.content[:1000]
    hub.size = len(hub.content)
    result = online(hub.server_port)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert "checksum" in result.stderr and not (tmp_path / "p.h5").exists()
    hub.content, hub.size = toy.read_bytes(), toy.stat().st_size
    assert online(hub.server_port).returncode == 0


@pytest.mark.parametrize("fault", ["refused", "closed"])
def test_without_the_hub_a_new_archive_has_no_network_and_says_so(hub, online, tmp_path, fault):
    hub.status = 403
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = online(hub.server_port if fault == "refused" else closed.getsockname()[1])
    (line,) = result.stderr.splitlines()
    assert result.returncode == 0 and "without the speaker network" in line and "--network" in line
    assert info(tmp_path / "p.h5")["network"] == "none"


def test_an_archive_scores_with_its_own_network_alone(cli, voices, toy, tmp_path, monkeypatch):
    own, people = shutil.copy(toy, tmp_path / "own.onnx"), tmp_path / "p.h5"
    cli("enroll", "--network", own, voices.folder(tmp_path / "k", range(3), [0, 1]), people)
    before, other = people.read_bytes(), toy_network(tmp_path / "other.onnx", seed=1)
    assert str(tmp_path).encode() not in before
    more = voices.folder(tmp_path / "more", [3], [0])
    for line in (["identify", people, voices.file(0)], ["enroll", more, people]):
        assert "cannot work without" in cli.error(*line, "--network", "none")
        assert "another network" in cli.error(*line, "--network", other)
    monkeypatch.delenv("SIDTOOL_NETWORK")
    answer = cli("identify", people, voices.file(0))  # From where it last was.
    moved = shutil.move(own, tmp_path / "moved.onnx")
    assert "--network" in cli.error("identify", people, voices.file(0))
    monkeypatch.setenv("SIDTOOL_NETWORK", str(moved))
    assert cli("identify", people, voices.file(0)) == answer
    assert people.read_bytes() == before


def test_a_file_that_is_no_speaker_network_is_one_line(cli, voices, toy, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(toy.read_bytes()[:5000])
    cases = {
        tmp_path / "missing.onnx": "no such file",
        tmp_path / "cut.onnx": "cut short",
        voices.file(0): "not an ONNX network",
        toy_network(tmp_path / "nemo.onnx", framework="nemo"): "known kind",
        toy_network(tmp_path / "8k.onnx", sample_rate="8000"): "8000 Hz",
    }
    known = voices.folder(tmp_path / "k", [0], [0])
    for path, cause in cases.items():
        message = cli.error("enroll", "--network", path, known, tmp_path / "p.h5")
        assert cause in message and str(path) in message and "\n" not in message
    assert not (tmp_path / "p.h5").exists()


def test_a_users_network_is_calibrated_on_their_people(cli, voices, toy, tmp_path):
    people, line = tmp_path / "p.h5", ["enroll", "--network", toy]
    assert "no say yet" in cli.run(*line, voices.folder(tmp_path / "k", [0], [0, 1]), people).err
    assert "only a guess" in cli.run(*line, voices.folder(tmp_path / "k", [1], [0, 1]), people).err
    assert (
        "calibrate"
        not in cli.run(*line, voices.folder(tmp_path / "k", range(9), [0, 1]), people).err
    )
    strangers = [voices.file(number, sentence) for number in range(12, 24) for sentence in (3, 4)]
    assert cli("identify", "--network", toy, people, *strangers).count("unknown") >= 21
    pair = ["compare", "--network", toy, voices.file(0), voices.file(1)]
    assert "no say" in cli.run(*pair).err
    assert cli.run(*pair, "--people", people).err == ""
