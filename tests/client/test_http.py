"""The remote client on a network that is slow, busy or broken."""

import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from scripted import DROP, STALL, Answer, Scripted
from support import free_port

from fraise import FraiseAPIError, FraiseClient, FraiseError, FraiseQueryError, FraiseWarning
from fraise.client import _http

STORED = {"status": "ok", "id": "aaaaaaaaaa", "created": True}
FOUND = {"results": {"count": 0, "hits": []}}


def busy(retry_after):
    return Answer({"error": "busy"}, 429, (("Retry-After", retry_after),))


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses, noted and not taken."""
    noted = []
    clock = SimpleNamespace(sleep=noted.append, time=time.time, monotonic=time.monotonic)
    monkeypatch.setattr(_http, "time", clock)
    return noted


def test_a_write_waits_as_long_as_a_busy_server_asks(pauses):
    with Scripted(busy("3"), busy("7"), STORED) as fake:
        assert FraiseClient(fake.url).remember("ok", thread="chat") == STORED["id"]
    assert list(map(int, pauses)) == [3, 7]


def test_retry_after_may_be_a_date(pauses):
    with Scripted(busy(formatdate(time.time() + 3600, usegmt=True)), FOUND) as fake:
        FraiseClient(fake.url, timeout=7200).recall("parrot")
    assert [round(pause / 600) for pause in pauses] == [6]


@pytest.mark.parametrize("asked", ["soon", "-5", "", "Fri, 99 Foo 99999 00:00:00 GMT"])
def test_a_server_that_stays_busy_is_tried_four_times(pauses, asked):
    with Scripted(busy(asked)) as fake, pytest.raises(FraiseAPIError) as raised:
        FraiseClient(fake.url).recall("parrot")
    assert (raised.value.status_code, len(fake.seen)) == (429, 4)
    assert 0 < pauses[0] < pauses[1] < pauses[2] < 1


@pytest.mark.parametrize("asked", ["31", "9" * 5000])
def test_a_pause_longer_than_the_timeout_is_not_taken(pauses, asked):
    with Scripted(busy(asked), STORED) as fake, pytest.raises(FraiseAPIError, match="busy"):
        FraiseClient(fake.url).remember("ok")
    assert (pauses, len(fake.seen)) == ([], 1)


WRITES = {
    "remember": lambda client: client.remember("ok", thread="chat"),
    "remember_many": lambda client: client.remember_many([{"value": "ok", "thread": "chat"}]),
    "query": lambda client: client.query(" remember 'ok' thread:chat"),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("fault", [DROP, Answer({"error": "stopping"}, 503), Answer(b"", 502)])
def test_a_turn_whose_answer_is_lost_is_stored_once(server, request, write, fault):
    graph = request.node.name

    def store_then_fail(seen):
        assert server.request("POST", seen.path, seen.body).status == 200
        return fault

    with Scripted(store_then_fail) as proxy, pytest.raises(FraiseError) as raised:
        WRITES[write](FraiseClient(proxy.url, graph=graph))
    assert fault is not DROP or "may or may not have been stored" in str(raised.value)
    with FraiseClient(server.url, graph=graph) as client:
        assert client.describe().facts == 1


@pytest.mark.parametrize("fault", [DROP, Answer({"error": "stopping"}, 503)])
def test_a_read_is_sent_again(pauses, fault):
    with Scripted(fault, FOUND) as fake:
        assert FraiseClient(fake.url).recall("parrot").count == 0
    assert len(fake.seen) == 2


def test_a_timeout_is_the_calls_or_else_the_clients():
    with Scripted(STALL) as fake:
        client = FraiseClient(fake.url, timeout=0.1)
        with pytest.raises(FraiseError, match=r"timed out after 0.1 s$"):
            client.recall("parrot")
        with pytest.raises(FraiseError, match=r"after 0.2 s.*may or may not have been stored"):
            client.remember("ok", timeout=0.2)
        assert not client.health()
    assert len(fake.seen) <= 3


@pytest.mark.parametrize("timeout", [0, -1, float("nan"), "5"])
def test_a_timeout_must_be_a_positive_number(server, timeout):
    with pytest.raises(FraiseQueryError, match="seconds above 0"):
        FraiseClient(server.url).stats(timeout=timeout)


@pytest.mark.parametrize("timeout", [None, float("inf")])
def test_a_client_may_have_no_timeout(server, timeout):
    with FraiseClient(server.url, timeout=timeout) as client:
        assert client.health()


def test_an_absent_server_is_named_without_its_password():
    client = FraiseClient(f"http://me:hunter2@127.0.0.1:{free_port()}")
    with pytest.raises(FraiseError, match="fraise serve") as raised:
        client.recall("parrot")
    assert "hunter2" not in str(raised.value)
    assert (client.health(), client.server_version()) == (False, None)


@pytest.mark.parametrize("body", [b"<html>", b"[]", b"{}", {"results": []}])
def test_an_answer_from_another_kind_of_server_says_so(body):
    with Scripted(body) as fake:
        client = FraiseClient(fake.url)
        for call in (FraiseClient.stats, lambda client: client.recall("a"), *WRITES.values()):
            with pytest.raises(FraiseError, match="not a Fraise server"):
                call(client)


def test_a_server_that_gives_no_ids_can_be_written_to():
    with Scripted({"status": "ok"}) as fake:
        assert FraiseClient(fake.url).remember("a hen") == ""


def test_a_proxys_error_page_is_cut_short():
    with Scripted(Answer(b"gateway " * 999, 502)) as fake, pytest.raises(FraiseAPIError) as raised:
        FraiseClient(fake.url).stats()
    assert raised.value.status_code == 502
    assert 0 < len(raised.value.message) <= 200


def test_the_key_comes_from_the_argument_or_the_environment(monkeypatch):
    monkeypatch.setenv("FRAISE_API_KEY", "from-env\n")
    with Scripted(FOUND) as fake:
        for key in (None, "given", ""):
            FraiseClient(fake.url, api_key=key).recall("parrot")
        with pytest.raises(FraiseError, match="copy it again"):
            FraiseClient(fake.url, api_key="a\r\nHost: b")
    sent = [seen.headers["Authorization"] for seen in fake.seen]
    assert sent == ["Bearer from-env", "Bearer given", None]


def test_another_protocol_warns_or_raises():
    with Scripted({"status": "ok", "version": "0.4.0"}) as fake:
        with pytest.warns(FraiseWarning, match="0.4.0"):
            assert not FraiseClient(fake.url).check_compatibility()
        with pytest.raises(FraiseError, match=r"0\.4\.0"):
            FraiseClient(fake.url).check_compatibility(strict=True)
