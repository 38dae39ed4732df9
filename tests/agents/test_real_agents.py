"""After `fraise setup` alone, each real agent remembers. `make test-agents` installs and runs them.

An agent starts from an empty environment, with a scratch home folder and a dummy key, in a network
namespace whose only server is the fake model.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import FRAISE, ROOT, lacking, program

PROGRAMS = ROOT / "build/agents/node_modules/.bin"
# The namespace is new, so any port is free.
PORT = 8750
API = f"http://127.0.0.1:{PORT}"

PREFERENCE = "Write commit messages in the imperative mood"
QUESTION = "Which queue should the invoice exports go through?"
DECISION = "Invoice exports will go through the RabbitMQ queue named marmalade."
OLD_FACT = "The staging database password is rotated every Tuesday by the heron job"


class Machine:
    """Someone's computer, with one agent on it."""

    def __init__(self, folder, agent, model):
        self.folder, self.agent = folder, agent
        home = folder / "a home"
        node = Path(program("node")).resolve().parent
        self.env = {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(PROGRAMS), str(node), "/usr/bin", "/bin"]),
            "HF_HOME": os.environ["HF_HOME"],
        }
        # Only set-up is told these, so the agent must get them from what it writes.
        self.choices = {"FRAISE_DB": str(folder / "the store.db"), "FRAISE_EMBEDDER": model}
        self.command = getattr(self, agent.replace("-", "_"))(home)
        # Run as this link, Fraise needs quotes, and finds the code under test with no variable.
        self.program = folder / "some programs/fraise"
        _write(
            self.program,
            f"#!{FRAISE[0]}\nimport sys\nsys.path.insert(0, {str(ROOT / 'src')!r})\n"
            "from fraise._cli import main\nmain()\n",
        )
        self.program.chmod(0o755)

    def claude_code(self, home):
        self.env |= {"ANTHROPIC_BASE_URL": API, "ANTHROPIC_API_KEY": "dummy"}
        self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        # As it is with the real API, where tools are hidden unless they ask not to be.
        self.env["ENABLE_TOOL_SEARCH"] = "true"
        return ["claude", "-p"]

    def codex(self, home):
        _write(
            home / ".codex/config.toml",
            'model = "fake"\nmodel_provider = "fake"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[features]\nplugins = false\n"
            f'[model_providers.fake]\nname = "fake"\nbase_url = "{API}/v1"\n'
            'wire_api = "responses"\n',
        )
        # The flag stands in for the user, who trusts the hooks in /hooks.
        return ["codex", "exec", "--dangerously-bypass-hook-trust"]

    def opencode(self, home):
        fake = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{API}/v1"}}
        config = {"provider": {"fake": fake | {"models": {"m": {}}}}}
        _write(home / ".config/opencode/opencode.json", json.dumps(config))
        for part in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.env[f"OPENCODE_DISABLE_{part}"] = "1"
        # For any plugin it installs its own package, and would keep trying for over a minute.
        self.env |= {"npm_config_offline": "true", "npm_config_fetch_retries": "0"}
        return ["opencode", "run", "-m", "fake/m"]

    def project(self, name):
        git = self.folder / name / ".git"
        for part in ("objects", "refs"):
            (git / part).mkdir(parents=True)
        _write(git / "HEAD", "ref: refs/heads/main\n")
        _write(git / "config", f'[remote "origin"]\nurl = git@example.com:acme/{name}.git\n')
        return git.parent

    def fraise(self, project, *arguments):
        return _run([self.program, *arguments], project, self.env | self.choices)

    def ask(self, project, prompt, answer="Noted."):
        """The first request that offers the model tools, as text. Others ask for a title."""
        log = self.folder / "requests.jsonl"
        log.unlink(missing_ok=True)
        isolated = ["unshare", "-rn", sys.executable, Path(__file__).with_name("isolated.py")]
        _run(
            [*isolated, str(PORT), log, json.dumps([answer]), *self.command, prompt],
            project,
            self.env,
        )
        return next(
            one for one in map(json.loads, log.read_text().splitlines()) if one.get("tools")
        )


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _run(command, folder, env):
    done = subprocess.run(
        command,
        cwd=folder,
        env=env | {"PWD": str(folder)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tools_of(request):
    """The names of those that the model sees. Codex groups a server's in a namespace."""
    for tool in request["tools"]:
        if not tool.get("defer_loading"):
            name = tool.get("function", tool).get("name")
            yield from (f"{name}_{inner['name']}" for inner in tool.get("tools", []))
            yield str(name)


@pytest.fixture(params=["claude-code", "codex", "opencode"])
def machine(request, tmp_path, model):
    if not (PROGRAMS / request.param.removesuffix("-code")).exists():
        lacking(f"{request.param}, which `make test-agents` installs")
    if subprocess.run([program("unshare"), "-rn", "true"], capture_output=True).returncode:
        lacking("the right to make a network namespace")
    return Machine(tmp_path, request.param, model)


def test_it_remembers_by_itself(machine):
    shop, blog = machine.project("shop"), machine.project("blog")
    machine.fraise(shop, "setup", machine.agent)
    machine.fraise(shop, "remember", PREFERENCE, "pin:true", "--graph", "me")
    # A cloned repository can redirect nothing.
    _write(shop / "fraise.config.toml", f'[mcp]\naddress = "{API}"\nno-such-setting = 1\n')

    first = machine.ask(shop, QUESTION, DECISION)
    ours = {name.rpartition("_")[2] for name in tools_of(first) if "fraise" in name}
    assert ours >= {"recall", "remember", "forget"}
    assert PREFERENCE in json.dumps(first)

    # An old fact behind more new ones than a brief holds, which only a prompt can bring up.
    (shop / "fraise.config.toml").unlink()
    machine.fraise(shop, "remember", OLD_FACT, "said:2025-01-01", "--project")
    notes = "".join(
        f"Aisle {n} of the warehouse holds {n * 7} pallets of tiles\n" for n in range(99)
    )
    _write(shop / "notes.txt", notes)
    machine.fraise(shop, "import", "notes.txt", "--project")

    prompt = "When is the staging database password rotated?"
    second = json.dumps(machine.ask(shop, prompt))
    assert DECISION in second
    assert PREFERENCE in second
    at_start, on_prompt = (part.partition("</")[0] for part in second.split("<fraise-memory>")[-2:])
    assert OLD_FACT in on_prompt
    assert OLD_FACT not in at_start

    elsewhere = json.dumps(machine.ask(blog, QUESTION))
    assert PREFERENCE in elsewhere
    assert "marmalade" not in elsewhere
    assert "@example.com/acme/blog" in elsewhere, "the tools are on this project's graph too"

    export = map(json.loads, machine.fraise(shop, "export", "--project").splitlines())
    # `opencode run` puts its argument in quotes.
    assert [fact["text"].replace('"', "") for fact in export if fact.get("thread")] == [
        f"User: {QUESTION}",
        f"Assistant: {DECISION}",
        f"User: {prompt}",
        "Assistant: Noted.",
    ]
    assert machine.fraise(shop, "doctor").endswith("nothing is wrong\n")
