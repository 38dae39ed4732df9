"""A web page cannot use the server, and the server is not opened to a network by accident."""

import pytest
from server.talking import connect, reply_on
from support import cli, free_port


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "localhost:{port}", 200),
        ("Host", "LOCALHOST", 200),
        ("Host", "[::1]:{port}", 200),
        ("Host", "evil.example:{port}", 403),
        ("Host", "localhost.evil.example", 403),
        ("Host", "127.0.0.1.evil.example", 403),
        ("Host", "evil.example@localhost", 403),
        ("Origin", "http://127.0.0.1:{port}", 200),
        ("Origin", "http://localhost:{port}", 200),
        ("Origin", "http://localhost:3000", 403),
        ("Origin", "http://127.0.0.1:{port}.evil.example", 403),
        ("Origin", "null", 403),
        ("Origin", "", 403),
    ],
)
def test_host_and_origin(server, header, value, status):
    headers = {header: value.format(port=server.port)}
    assert server.request("GET", "/api/v1/stats", None, headers).status == status


def test_a_health_check_may_send_no_host(server):
    with connect(server, b"GET / HTTP/1.0\r\n\r\n") as connection:
        assert reply_on(connection).status == 200


def test_a_proxys_name_can_be_allowed(start_server):
    server = start_server("--allowed-hosts=memory.example")
    for host, status in (("memory.example", 200), ("other.example", 403)):
        headers = {"Host": host, "Origin": f"https://{host}"}
        assert server.request("GET", "/api/v1/stats", None, headers).status == status


def test_listening_beyond_loopback_needs_a_key(db):
    refused = cli("serve", "--host=0.0.0.0", f"--port={free_port()}", "--db", db)
    assert refused.returncode == 1
    assert "fraise keys add" in refused.stderr
    assert "--allow-no-key" in refused.stderr
