"""After `fraise setup` alone, each real agent remembers. `make test-agents` installs and runs them.

An agent starts from an empty environment, with a scratch home folder and a dummy key, in a network
namespace whose only server is the fake model.
"""

import html
import json
import os
import re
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
# What each agent is asked, the old fact that bears on that, and what the agent then decides.
WORK = {
    "codex": (
        "Which queue should the invoice exports go through?",
        "Invoice exports are too large for the Redis queue",
        "Invoice exports will go through the RabbitMQ queue named marmalade.",
    ),
    "gemini": (
        "How often should the staging database password be rotated?",
        "The staging database password is rotated by the heron job",
        "The heron job will rotate the staging password every Tuesday.",
    ),
    "copilot": (
        "Which format should the product thumbnails be saved in?",
        "Product thumbnails must load on Safari 14",
        "Product thumbnails will be saved as WebP at 320 pixels.",
    ),
    "opencode": (
        "How long should a shopping basket be kept for a guest?",
        "A guest's shopping basket is kept in a signed cookie",
        "A guest's basket will be kept for eleven days.",
    ),
    "claude-code": (
        "Which carrier should ship the parcels to Norway?",
        "Parcels to Norway need a customs declaration from the carrier",
        "Parcels to Norway will be shipped with Bring.",
    ),
}
PROGRAM_NAMES = [agent.removesuffix("-code") for agent in WORK]


def edit_by(agent, path):
    """Return the tool call with which this agent's model creates a file."""
    patch = f"*** Begin Patch\n*** Add File: {path.name}\n+text\n*** End Patch"
    return {
        "claude-code": ["Write", {"file_path": str(path), "content": "text"}],
        "codex": ["exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}],
        "opencode": ["write", {"filePath": str(path), "content": "text"}],
        "gemini": ["write_file", {"file_path": path.name, "content": "text"}],
        "copilot": ["create", {"path": str(path), "file_text": "text"}],
    }[agent]


class Machine:
    """Someone's computer, with all the agents on it."""

    def __init__(self, folder, model):
        self.folder = folder
        home = self.home = folder / "a home"
        node = Path(program("node")).resolve().parent
        self.env = {
            "HOME": str(home),
            "PATH": os.pathsep.join([str(PROGRAMS), str(node), "/usr/bin", "/bin"]),
            "HF_HOME": os.environ["HF_HOME"],
        }
        # Only set-up is told these, so the agents must get them from what it writes.
        self.choices = {"FRAISE_DB": str(folder / "the store.db"), "FRAISE_EMBEDDER": model}
        self.commands = {agent: getattr(self, agent.replace("-", "_"))(home) for agent in WORK}
        # Run from here, Fraise needs quotes, and finds the code under test with no variable.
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
        # On a busy machine it would otherwise begin without the server.
        self.env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"] = "60000"
        # As it is with the real API, where tools are hidden unless they ask not to be.
        self.env["ENABLE_TOOL_SEARCH"] = "true"
        return ["claude", "--permission-mode", "acceptEdits", "-p"]

    def codex(self, home):
        _write(
            home / ".codex/config.toml",
            'model = "fake"\nmodel_provider = "fake"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n[features]\nplugins = false\n"
            f'[model_providers.fake]\nname = "fake"\nbase_url = "{API}/v1"\n'
            'wire_api = "responses"\n',
        )
        # The flag stands in for the user, who trusts the hooks in /hooks.
        return ["codex", "exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write"]

    def opencode(self, home):
        fake = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{API}/v1"}}
        config = {"provider": {"fake": fake | {"models": {"m": {}}}}}
        _write(home / ".config/opencode/opencode.json", json.dumps(config))
        for part in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
            self.env[f"OPENCODE_DISABLE_{part}"] = "1"
        # For any plugin it installs its own package, and would keep trying for over a minute.
        self.env |= {"npm_config_offline": "true", "npm_config_fetch_retries": "0"}
        return ["opencode", "run", "-m", "fake/m"]

    def gemini(self, home):
        settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        settings["privacy"] = {"usageStatisticsEnabled": False}
        _write(home / ".gemini/settings.json", json.dumps(settings))
        self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": API}
        self.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        return ["gemini", "-m", "fake", "--approval-mode", "auto_edit", "-p"]

    def copilot(self, home):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": f"{API}/v1"}
        self.env |= {"COPILOT_PROVIDER_API_KEY": "dummy", "COPILOT_MODEL": "fake"}
        # This also trusts the project, whose hooks then run.
        self.env["COPILOT_ALLOW_ALL"] = "true"
        return ["copilot", "-p"]

    def project(self, name):
        git = self.folder / name / ".git"
        for part in ("objects", "refs"):
            (git / part).mkdir(parents=True)
        _write(git / "HEAD", "ref: refs/heads/main\n")
        _write(git / "config", f'[remote "origin"]\nurl = git@example.com:acme/{name}.git\n')
        return git.parent

    def fraise(self, project, *arguments):
        return _run([self.program, *arguments], project, self.env | self.choices)

    def turns(self, project, *options):
        """Return the source, the text and the edited files of each stored turn, oldest first."""
        facts = map(json.loads, self.fraise(project, "export", "--project", *options).splitlines())
        # `opencode run` puts its argument in quotes.
        return [
            (fact["source"], fact["text"].replace('"', ""), fact.get("meta", {}).get("files"))
            for fact in facts
            if fact.get("thread")
        ]

    def ask(self, agent, project, arguments, *steps):
        """Run an agent, and return its requests that offer tools. The others ask for a title."""
        log = self.folder / "requests.jsonl"
        log.unlink(missing_ok=True)
        isolated = ["unshare", "-rn", sys.executable, Path(__file__).with_name("isolated.py")]
        command = [*isolated, str(PORT), log, json.dumps(steps), *self.commands[agent], *arguments]
        _run(command, project, self.env)
        return [one for one in map(json.loads, log.read_text().splitlines()) if one.get("tools")]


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


def our_tools(request):
    """Return the names of Fraise's tools that the model sees."""
    names = []
    for tool in request["tools"]:
        if not tool.get("defer_loading"):
            # Codex groups a server's tools in a namespace, and Gemini has one group for all.
            group = tool.get("function", tool).get("name")
            inner = tool.get("tools") or tool.get("functionDeclarations") or [{"name": ""}]
            names += [f"{group}_{one['name']}".strip("_") for one in inner]
    return {re.split("[-_]", name)[-1] for name in names if "fraise" in name}


def told(request):
    """Return the blocks that the hook added to a request. Gemini escapes their tags."""
    text = html.unescape(json.dumps(request, ensure_ascii=False))
    return re.findall("<fraise-memory>(.*?)</fraise-memory>", text)


@pytest.fixture
def machine(tmp_path, model):
    if not all((PROGRAMS / name).exists() for name in PROGRAM_NAMES):
        lacking("the coding agents, which `make test-agents` installs")
    if subprocess.run([program("unshare"), "-rn", "true"], capture_output=True).returncode:
        lacking("the right to make a network namespace")
    return Machine(tmp_path, model)


def test_each_agent_is_told_what_the_one_before_decided(machine):
    shop = machine.project("shop")
    for agent in WORK:
        machine.fraise(shop, "setup", agent)
    # Claude Code then has hooks in both scopes, and Copilot runs the project's beside its own.
    machine.fraise(shop, "setup", "claude-code", "--scope", "project")
    machine.fraise(shop, "remember", PREFERENCE, "pin:true", "--graph", "me")
    for _, old_fact, _ in WORK.values():
        machine.fraise(shop, "remember", old_fact, "said:2025-01-01", "--project")
    # Behind more new facts than a brief holds, the old ones come only with a prompt.
    notes = (f"Aisle {n} of the warehouse holds {n * 7} pallets of tiles\n" for n in range(99))
    _write(shop / "notes.txt", "".join(notes))
    machine.fraise(shop, "import", "notes.txt", "--project")

    expected, earlier = [], PREFERENCE
    for agent, (prompt, old_fact, decision) in WORK.items():
        steps = [edit_by(agent, shop / f"{agent}.txt"), decision]
        if agent == "claude-code":
            steps.insert(0, ["mcp__fraise__recall", {"query": "recall 'aisle 13 pallets'"}])
        first, *_, last = machine.ask(agent, shop, [prompt], *steps)
        blocks = told(first)
        assert len(blocks) == 2, (agent, blocks)
        at_start, on_prompt = sorted(blocks, key=lambda block: PREFERENCE not in block)
        assert earlier in at_start, agent
        assert old_fact in on_prompt, agent
        # Without a terminal, Gemini hides the tools that need approval.
        wanted = {"recall"} if agent == "gemini" else {"recall", "remember", "forget"}
        assert our_tools(first) >= wanted, agent
        assert agent != "claude-code" or "Aisle 13 of the warehouse" in json.dumps(last)
        expected += [
            (agent, f"User: {prompt}", None),
            (agent, f"Assistant: {decision}", [f"{agent}.txt"]),
        ]
        assert machine.turns(shop) == expected
        earlier = decision

    [request] = machine.ask("codex", shop, ["--ephemeral", "What is left to do?"], "Nothing.")
    assert earlier in told(request)[0]

    for agent in WORK:
        assert "Imported 0 turns" in machine.fraise(shop, "setup", agent, "--import"), agent
    assert machine.turns(shop) == expected
    assert machine.fraise(shop, "doctor").endswith("nothing is wrong\n")
    fresh = ["--db", str(machine.folder / "new.db"), "--embedder", "none"]
    for agent in WORK:
        machine.fraise(shop, "setup", agent, "--import", *fresh)
    assert machine.turns(shop, *fresh) == expected


def test_only_what_the_user_typed_and_wants_kept_is_captured(machine):
    shop, blog = machine.project("shop"), machine.project("blog")
    for agent in ("claude-code", "opencode"):
        machine.fraise(shop, "setup", agent)
    machine.fraise(shop, "remember", PREFERENCE, "pin:true", "--graph", "me")
    machine.fraise(shop, "remember", "The shop's queue is named marmalade", "pin:true", "--project")

    # A cloned repository can redirect nothing.
    _write(blog / "fraise.config.toml", f'[mcp]\naddress = "{API}"\nno-such-setting = 1\n')
    arguments = ["--no-session-persistence", "Draft a post about our queue"]
    steps = [["mcp__fraise__remember", {"query": "remember 'posts go out on Mondays'"}], "Done."]
    first, last = machine.ask("claude-code", blog, arguments, *steps)
    assert PREFERENCE in told(first)[0]
    assert "marmalade" not in json.dumps(first)
    assert "@example.com/acme/blog" in json.dumps(first), "the tools use this project's graph too"
    assert "haven't granted" in json.dumps(last), "only recall is allowed"

    _write(machine.home / ".config/opencode/commands/polish.md", "Follow the guide: $ARGUMENTS")
    machine.ask("opencode", blog, ["--command", "polish", "intro"], "Polished.")
    (blog / "fraise.config.toml").unlink()
    assert [text for _, text, _ in machine.turns(blog)] == [
        "User: /polish intro",
        "Assistant: Polished.",
    ]
