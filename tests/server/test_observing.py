"""Metrics and logs tell an operator what happened, and nothing that a caller sent."""

import json

import apsw
from prometheus_client.parser import text_string_to_metric_families
from server.talking import add_key, bearer, connect, rest_of
from support import ROOT


def test_metrics_and_json_logs(db, start_server):
    key = add_key(db, "bot")
    server = start_server("--log-format=json", "--log-level=debug")
    statuses = [
        server.q("remember@hushgraph 'hushfact' topic:hushtopic", key).status,
        server.q("recall@hushgraph hushfact", key).status,
        server.q("recall hushfact top:0", key).status,
        server.q("recall hushfact", "hushkey").status,
        server.request("GET", "/hushpath?hushname=1").status,
    ]
    assert statuses == [200, 200, 400, 401, 404]
    assert b" 400 " in rest_of(connect(server, b"hushbytes\r\n\r\n"))
    # A row that cannot be decoded is a fault of which the engine knows nothing.
    other = apsw.Connection(db)
    other.execute("UPDATE facts SET text = CAST(text || x'ff' AS BLOB)")
    other.close()
    failed = server.q("recall@hushgraph hushfact", key)
    assert (failed.status, "hush" in str(failed.body)) == (500, False)

    text = server.request("GET", "/metrics", None, bearer(key)).body.decode()
    families = list(text_string_to_metric_families(text))
    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    for status, count in (("200", 2), ("400", 1), ("401", 1), ("500", 1)):
        assert values["fraise_requests_total", "/api/v1/q", status] == count
    assert values["fraise_requests_total", "other", "404"] == 1
    assert values["fraise_request_seconds_count", "/api/v1/q"] == 5
    assert values["fraise_graphs_cached",] == 1
    assert values["fraise_index_bytes",] > 0
    page = (ROOT / "docs" / "operations.md").read_text(encoding="utf-8")
    ours = [f.name for f in families if f.name.startswith("fraise_") and "_created" not in f.name]
    assert [name for name in ours if f"`{name}" not in page] == []

    assert server.stop() == 0
    entries = [json.loads(line) for line in server.log().splitlines()]
    assert all({"time", "level", "msg"} <= entry.keys() for entry in entries)
    assert [e["status"] for e in entries if e.get("route") == "/api/v1/q"] == [*statuses[:4], 500]
    assert [e["error"] for e in entries if e["level"] == "ERROR"] == ["UnicodeDecodeError"]
    assert entries[-1]["msg"] == "stopped"
    for secret in ("hush", key):
        assert secret not in text + server.log()
