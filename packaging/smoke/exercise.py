"""Use an installed Fraise as a newcomer would: exercise.py PROGRAM [--postgres].

It runs in an empty home folder with nothing on its PATH, so it finds no Python and downloads the
model. It must remember, recall by meaning, import, serve the whole explorer, answer MCP, and be a
coding agent's memory.
"""

import asyncio
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from mcp import Client, StdioServerParameters

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

from support import ROOT, Postgres, Server

_PERSONAL = ("FRAISE_", "PYTHON", "XDG_", "VIRTUAL_ENV", "HF_HOME", "HF_HUB_CACHE")
# These may name the real agents' folders.
_PERSONAL += ("CLAUDE", "CODEX", "OPENCODE")
_EXPLORER = ROOT / "src" / "fraise" / "_server" / "ui"
_FACT = "the parrot is turquoise"
# It shares no word with the fact, so only the model can find it.
_QUESTION = "what colour was that bird?"


def move_into(home):
    for name in [name for name in os.environ if name.startswith(_PERSONAL)]:
        del os.environ[name]
    os.environ.update(HOME=home, USERPROFILE=home, PATH=home)
    os.chdir(home)


def run(program, *arguments, given=""):
    done = subprocess.run(
        [program, *arguments], input=given, capture_output=True, encoding="utf-8", timeout=300
    )
    assert (done.returncode, done.stderr) == (0, ""), f"fraise {arguments[0]}: {done.stderr}"
    return done.stdout


def remembers_and_recalls(program, db):
    run(program, "remember", _FACT, "topic:pets", "--db", db)
    results = json.loads(run(program, "recall", _QUESTION, "--json", "--db", db))["results"]
    assert [hit["value"] for hit in results["hits"]] == [_FACT], results


def moves_data(program, db):
    Path("notes.md").write_text("# Garden\n\n- The plum tree was planted in 2019.\n")
    subprocess.run([program, "import", "notes.md", "--db", db], check=True, capture_output=True)
    assert _FACT in run(program, "recall", _QUESTION, "--timezone", "Pacific/Auckland", "--db", db)
    assert "plum tree" in run(program, "shell", "--db", db, given="recall plum\n")


def serves(program, db):
    with closing(Server(db, "--processes=2", command=[program])) as server:
        assert b"<html" in server.request("GET", "/ui").body
        for file in _EXPLORER.rglob("*.*"):
            if file.name != "index.html":
                path = f"/ui/{file.relative_to(_EXPLORER).as_posix()}"
                assert server.request("GET", path).body == file.read_bytes(), path
        assert _FACT in run(program, "recall", "parrot", "--addr", server.url)
        asyncio.run(_answers_mcp(f"{server.url}/mcp"))
        # Windows has no signal that asks a process to stop.
        assert server.stop() == 0 or sys.platform == "win32", server.log()


def answers_mcp(program, db):
    stdio = StdioServerParameters(command=program, args=["mcp", "--db", db], env=dict(os.environ))
    asyncio.run(_answers_mcp(stdio))


async def _answers_mcp(server):
    async with asyncio.timeout(120), Client(server) as client:
        stored = await client.call_tool("remember", {"query": "remember 'Noor keeps bees'"})
        assert not stored.is_error, stored
        found = await client.call_tool("recall", {"query": "recall bees"})
        assert found.structured_content["results"]["hits"][0]["value"] == "Noor keeps bees", found


def serves_an_agent(program, db):
    """The hook is run as set-up wrote it, with no agent."""
    run(program, "setup", "claude-code", "--db", db)
    settings = Path(".claude", "settings.json")
    [entry] = json.loads(settings.read_text())["hooks"]["UserPromptSubmit"][0]["hooks"]
    hook = [entry["command"], *entry["args"]] if "args" in entry else shlex.split(entry["command"])

    def prompt(session, text):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": session, "prompt": text}
        return run(*hook, given=json.dumps(event | {"cwd": str(Path.cwd())}))

    prompt("monday", "We decided that invoices are sent on the third of each month.")
    assert "third of each month" in prompt("tuesday", "On which day are the invoices sent?")
    assert "third of each month" in run(program, "brief", "invoices", "--project", "--db", db)
    run(program, "setup", "claude-code", "--remove")
    assert not settings.exists() or "fraise" not in settings.read_text()


def main(program, *options):
    program = str(Path(shutil.which(program) or sys.exit(f"there is no {program}")).absolute())
    postgres = Postgres("fsync=off") if "--postgres" in options else None
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            move_into(home)
            for step in (remembers_and_recalls, moves_data, serves, answers_mcp, serves_an_agent):
                step(program, "memory.db")
                print("ok:", step.__name__.replace("_", " "), flush=True)
            if postgres:
                remembers_and_recalls(program, postgres.new_database())
                print("ok: remembers and recalls on PostgreSQL")
        finally:
            if postgres:
                postgres.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
