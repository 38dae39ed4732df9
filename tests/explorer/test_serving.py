import re
from importlib.resources import files

import pytest

TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml", "html": "text/html"}


def test_every_file_is_served_under_a_strict_policy(server):
    for file in (files("fraise._server") / "ui").iterdir():
        reply = server.request("GET", "/ui" if file.name == "index.html" else f"/ui/{file.name}")
        assert (reply.status, reply.body) == (200, file.read_bytes())
        assert reply.headers.get_content_type() == TYPES[file.name.rpartition(".")[2]]
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        policy = reply.headers["Content-Security-Policy"]
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
        assert not re.search(r"unsafe|\*|:", policy)


def test_an_unchanged_file_is_not_sent_again(server):
    tag = server.request("GET", "/ui/main.js").headers["ETag"]
    assert server.request("GET", "/ui/main.js", headers={"If-None-Match": tag}).status == 304
    assert server.request("GET", "/ui/api.js", headers={"If-None-Match": tag}).status == 200


@pytest.mark.parametrize("path", ["/ui/", "/ui/index.html"])
def test_other_spellings_lead_to_the_page(server, path):
    reply = server.request("GET", path)
    assert (reply.status, reply.headers["Location"]) == (307, "../ui")


@pytest.mark.parametrize("name", ["missing.js", "../explorer.py", "..%2Fexplorer.py", "%00"])
def test_nothing_else_is_served(server, name):
    assert server.request("GET", f"/ui/{name}").status == 404
