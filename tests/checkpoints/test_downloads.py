import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from zoo.checkpoints.downloads import from_address
from zoo.errors import ZooError

WEIGHTS = b"the weights"
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files` by name, with the headers that a hub sends."""

    def do_HEAD(self):
        self.server.requests += 1
        if self.server.failures or self.headers.get("Authorization"):
            self.send_response(self.server.failures.pop() if self.server.failures else 401)
            self.send_header("Content-Length", "0")
            self.end_headers()
            return b""
        body = self.server.files.get(self.path.rpartition("/")[2], b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOO_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.failures = {}, 0, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_bad_download_is_a_short_error_and_a_good_one_is_fetched_once(server):
    def fetch():
        return from_address(f"{server.address}/net.pth", SHA256, "net.pth")

    with pytest.raises(ZooError, match=r"Cannot download .*net\.pth \(the server answered 404"):
        fetch()
    server.files["net.pth"] = b"<html>Sign in</html>"
    with pytest.raises(ZooError, match=r"SHA-256.*MODEL:PATH"):
        fetch()
    server.files["net.pth"] = WEIGHTS
    assert [fetch().read_bytes(), fetch().read_bytes()] == [WEIGHTS] * 2
    assert server.requests == 3
    fetch().write_bytes(b"damaged")
    server.failures = [503, 500]
    assert (fetch().read_bytes(), server.requests) == (WEIGHTS, 6)


def test_the_hub_is_asked_only_for_what_is_not_cached_and_its_files_are_checked(server, tmp_path):
    server.files = {"model.safetensors": WEIGHTS, "other.safetensors": b"other weights"}
    # The hub's client reads its settings on import, so this needs a process of its own.
    program = f"""
from zoo.checkpoints.downloads import from_hub
import huggingface_hub
def fetch(file):
    try:
        return from_hub('maker/net', file, {SHA256!r}, '1' * 40).read_text()
    except ValueError as error:
        return error
print(fetch('model.safetensors'), fetch('other.safetensors'), fetch('absent.json'), sep='\\n')
huggingface_hub.hf_hub_download = None
print(fetch('model.safetensors'))
"""
    others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    settings = {"HF_ENDPOINT": server.address, "HF_HOME": str(tmp_path), "HF_TOKEN": "hf_stale"}
    settings |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    command = [sys.executable, "-c", program]
    result = subprocess.run(command, env=others | settings, capture_output=True, text=True)
    good, changed, absent, again = result.stdout.splitlines()
    assert good == again == WEIGHTS.decode()
    assert "its SHA-256 is not that of the published weights" in changed
    assert absent.startswith("Cannot download absent.json of maker/net")
    assert "refused your token" in result.stderr
