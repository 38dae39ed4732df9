"""`fraise mcp` as a process: what it writes, what it shares, and how it ends."""

import signal
import socket
import sys

import pytest
from support import MODEL, cli

import fraise


def test_three_processes_on_a_new_file_see_each_other_and_survive_a_kill(start_mcp, db):
    agents = [start_mcp() for _ in range(3)]
    writes = [
        (agent, agent.begin(f"remember 'note {number} of agent {name}'"))
        for number in range(20)
        for name, agent in zip("xyz", agents, strict=True)
    ]
    assert all(agent.answer(id)["result"]["structuredContent"]["created"] for agent, id in writes)
    assert all(agent.text("describe").startswith("60 facts") for agent in agents)
    assert "forgot 1" in agents[0].text("forget 'note 7 of agent y'")
    assert "note 7 of agent y" not in agents[1].text("recall 'note 7 of agent y'")

    agents[2].call("remember 'the last word'")
    agents[2].process.kill()
    if sys.platform != "win32":  # Windows cannot send Ctrl-C to one process.
        agents[1].process.send_signal(signal.SIGINT)
        assert agents[1].process.wait(20) == -signal.SIGINT
    with fraise.open(db) as memory:
        assert memory.recall("last word")[0].value == "the last word"


def test_a_client_whose_probe_timed_out_may_fall_back_on_the_handshake(start_mcp):
    agent = start_mcp(probes=True)
    assert "serverInfo" in agent.answer(2)["result"]
    assert agent.text("remember 'a late start'").startswith("remembered")
    assert agent.end() == 0


def test_folder_names_the_project_for_a_client_that_starts_elsewhere(start_mcp, tmp_path):
    (tmp_path / "shop").mkdir()
    agent = start_mcp("--project", "--folder", tmp_path / "shop")
    agent.call("remember 'we ship on Mondays'")
    assert cli("graphs").stdout.startswith("shop-")


def test_only_json_rpc_is_written_and_what_came_before_the_end_is_answered(start_mcp, db, tmp_path):
    config = tmp_path / "fraise.toml"
    config.write_text("[server]\nport = 1\n")  # For `fraise serve`: it makes no bridge.
    # The folder holds no model, so the embedder fails.
    options = "--log-level=debug", f"--embedder={tmp_path}", f"--config={config}", "--graph=trip"
    agent = start_mcp(*options, env={"PYTHONIOENCODING": "cp1252"})
    agent.write(b"not JSON \xff")
    assert "error" in agent.answer(agent.begin("remember 'heron \ud83e'"))
    assert agent.text("remember 'Đà Nẵng 雪'").startswith("remembered")
    assert "kept to the graph @trip" in agent.text("recall@0 雪")
    last = agent.begin("recall 雪")
    assert agent.end() == 0
    hit, note = agent.answer(last)["result"]["content"][0]["text"].splitlines()
    assert hit.endswith("| Đà Nẵng 雪")
    assert note.startswith("note: searched by text alone")
    assert agent.process.stdout.read() == b""
    assert db in agent.log()
    assert not any(word in agent.log() for word in ("雪", "heron", "Traceback"))


@pytest.fixture
def silent():
    """A listener on loopback that answers nothing."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener


def test_it_works_and_ends_while_the_model_is_downloading(start_mcp, silent, tmp_path):
    hub = {
        "HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
        "HF_HUB_CACHE": str(tmp_path),
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "HF_HUB_DOWNLOAD_TIMEOUT": "600",
        "no_proxy": "127.0.0.1",
    }
    agent = start_mcp(f"--embedder={MODEL}", env=hub)
    with answering_until_a_download(silent):
        agent.call("remember 'the choir meets on Mondays'")
        assert "Mondays" in agent.text("remember 'the choir meets on Fridays'")
        assert agent.text("recall Fridays").endswith("the built-in model is still loading")
        assert agent.end() == 0


def answering_until_a_download(listener):
    """Say that every file exists, and return the connection that waits for one's bytes."""
    headers = f'ETag: "e"\r\nX-Repo-Commit: {"c" * 40}\r\nContent-Length: 9\r\nConnection: close'
    while True:
        connection = listener.accept()[0]
        request = connection.recv(65536).split(b"\r\n")[0]
        if request.startswith(b"GET") and b"/resolve/" in request:
            return connection
        with connection:
            found = "200 OK" if request.startswith(b"HEAD") else "404 Not Found"
            connection.sendall(f"HTTP/1.1 {found}\r\n{headers}\r\n\r\n".encode())


def test_a_bridge_outlives_its_servers_faults_and_not_its_client(start_mcp, silent):
    agent = start_mcp("-port", silent.getsockname()[1])
    lost = agent.begin("remember 'Ilse keeps bees'")
    silent.accept()[0].close()
    result = agent.answer(lost)["result"]
    assert result["isError"]
    assert "may or may not have been stored" in result["content"][0]["text"]
    agent.begin("recall bees")
    with silent.accept()[0]:
        assert agent.end() == 0


@pytest.mark.parametrize(
    ("option", "status", "message"), [("--graph=8", 2, "0 to 7"), ("--db=.", 1, "not a file")]
)
def test_a_wrong_option_stops_it_before_the_handshake(option, status, message):
    done = cli("mcp", option, input="")
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_a_bridge_sends_its_time_zone(start_mcp, start_server):
    agent = start_mcp(f"--addr={start_server().url}", "--timezone=Pacific/Auckland")
    agent.text("remember 'rehearsal: strings' said:'2026-03-18T08:00:00+13:00'")
    agent.text("remember 'rehearsal: brass' said:'2026-03-19T08:00:00+13:00'")
    assert "strings" in agent.text("recall 'rehearsal on 18 March 2026' top:1")
