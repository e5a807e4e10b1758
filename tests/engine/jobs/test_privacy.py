"""Nothing is sent anywhere, apart from the downloads that the user asks for."""

import hashlib
import json
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from passbench.engine import Control, InputError, Recipe, build, check, open_model
from passbench.engine.frontends.downloads import download
from passbench.engine.jobs.worker import Worker, call
from tests.reference import MLP

COMMIT = "1" * 40
REPOSITORIES = {
    "ada/net": {
        "config.json": json.dumps({"auto_map": {"AutoModel": "ada/code--own.Net"}}).encode(),
        "model.safetensors": b"weights",
    },
    "ada/code": {"own.py": b"# Code", "model.safetensors": b"other weights"},
}


class Hub(BaseHTTPRequestHandler):
    """As much of the hub as a download needs."""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        body = self.body()
        self.send_response(404 if body is None else 200)
        body = body or b""
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.end_headers()
        return body

    def body(self):
        path = self.path.partition("?")[0]
        for name, files in REPOSITORIES.items():
            if path.startswith(f"/{name}/resolve/"):
                return files.get(path.rpartition("/")[2])
            if path.startswith(f"/api/models/{name}/tree/"):
                tree = [
                    {"type": "file", "path": file, "size": len(data), "oid": COMMIT}
                    for file, data in files.items()
                ]
                return json.dumps(tree).encode()
            if path.startswith(f"/api/models/{name}"):
                siblings = [{"rfilename": file} for file in files]
                return json.dumps({"id": name, "sha": COMMIT, "siblings": siblings}).encode()
        return None

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub_requests(tmp_path, monkeypatch):
    """The path and user agent of each request to the hub, for a user who has set nothing."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server.requests
        server.shutdown()


def test_onnx_runtime_keeps_no_id_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    # This comes first, so that the test never runs ONNX Runtime with its telemetry on.
    with closing(Worker()) as worker:
        worker.ask(callable, control=Control())
        assert psutil.Process(worker.pid).environ().get("ORT_DISABLE_TELEMETRY") == "1"
    assert check(build(open_model(MLP), Recipe())).matches
    assert not list(tmp_path.iterdir())


def test_a_download_asks_only_for_its_files(hub_requests, monkeypatch):
    folder = call(download, "hf:ada/net", False, control=Control())
    assert (folder / "model.safetensors").read_bytes() == b"weights"
    assert all("/ada/net" in path for path, _ in hub_requests), hub_requests
    assert not any("torch" in agent or "agent" in agent for _, agent in hub_requests)

    call(download, "hf:ada/net", True, control=Control())
    borrowed = {path for path, _ in hub_requests if path.startswith("/ada/code/resolve")}
    assert borrowed == {f"/ada/code/resolve/{COMMIT}/own.py"}

    hub_requests.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert call(download, "hf:ada/net", False, control=Control()) == folder
    assert not hub_requests


@pytest.mark.claims
def test_a_folder_that_names_a_repository_does_not_reach_for_it(hub_requests, tmp_path):
    (folder := tmp_path / "detector").mkdir()
    settings = {"model_type": "detr", "backbone": "ada/net", "use_timm_backbone": False}
    (folder / "config.json").write_text(json.dumps(settings))
    (folder / "model.safetensors").write_bytes((2).to_bytes(8, "little") + b"{}")
    with pytest.raises(InputError, match="another repository"):
        open_model(folder)
    assert not hub_requests
