"""`make data`, against a server on the loopback interface."""

import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

from replication import data
from replication.claims import report

FILES = {"brodatz/D1.gif": ("plates/D1.gif", b"one"), "portraits/9.jpg": ("10 x 10/9.jpg", b"two")}
PATHS = ["/some/one/0123/plates/D1.gif", "/some/one/0123/10%20x%2010/9.jpg"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    rows = [
        (file, "some/one", "0123", path, hashlib.sha256(content).hexdigest())
        for file, (path, content) in FILES.items()
    ]
    sources, folder = tmp_path / "sources.csv", tmp_path / "my images"
    pd.DataFrame(rows, columns=list(pd.read_csv(data.SOURCES))).to_csv(sources, index=False)
    pages, asked = dict(zip(PATHS, [b"one", b"two"], strict=True)), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(
            folder=folder,
            pages=pages,
            asked=asked,
            fetch=lambda port=server.server_port: data.fetch(
                folder, sources, f"http://127.0.0.1:{port}"
            ),
        )
        server.shutdown()


def test_only_missing_or_wrong_files_are_fetched(site):
    site.fetch()
    site.fetch()
    assert site.asked == PATHS
    (site.folder / "portraits/9.jpg").write_bytes(b"tw")
    site.fetch()
    assert site.asked == [*PATHS, PATHS[1]]
    assert [(site.folder / file).read_bytes() for file in FILES] == [b"one", b"two"]


@pytest.mark.parametrize(("page", "cause"), [(b"changed", "SHA256 hash"), (None, "404")])
def test_a_changed_or_lost_file_is_named_and_the_others_are_fetched(site, page, cause):
    del site.pages[PATHS[0]]
    site.pages |= {PATHS[0]: page} if page else {}
    with pytest.raises(SystemExit, match=f"(?s)D1.gif -> .*{cause}.*1 of the images"):
        site.fetch()
    assert [file.name for file in site.folder.rglob("*") if file.is_file()] == ["9.jpg"]


def test_without_a_network_it_says_what_is_missing_and_where_to_put_it(site):
    site.fetch()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        port = closed.getsockname()[1]
        site.fetch(port)  # nothing is missing
        (site.folder / "brodatz/D1.gif").unlink()
        with pytest.raises(SystemExit, match="could not be reached") as refusal:
            site.fetch(port)
    assert f"{PATHS[0]} -> {site.folder / 'brodatz/D1.gif'}" in str(refusal.value)
    assert "9.jpg" not in str(refusal.value)


def test_the_sources_are_the_files_behind_the_scores():
    sources, scored = pd.read_csv(data.SOURCES), pd.read_csv(report.SCORES / "files.csv")
    assert sorted(sources.file + sources.sha256) == sorted(scored.file + scored.sha256)
    assert sources.commit.str.fullmatch("[0-9a-f]{40}").all()
