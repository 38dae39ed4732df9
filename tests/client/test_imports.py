import subprocess
import sys

HEAVY = {"numpy", "apsw", "onnxruntime", "tokenizers", "huggingface_hub", "mcp", "starlette"}
VENDORS = {"openai", "anthropic", "agents", "claude_agent_sdk", "langgraph", "pydantic"}


def imported_by(program):
    command = [sys.executable, "-c", f"import sys\n{program}\nprint(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


def test_importing_the_package_loads_no_dependency():
    added = imported_by("import fraise") - imported_by("")
    assert {name.partition(".")[0] for name in added} - sys.stdlib_module_names == {"fraise"}
    assert not added & {"asyncio", "ssl", "fraise.client"}


def test_the_remote_client_works_without_numpy_or_any_vendor(server):
    program = f"""
import fraise.providers.anthropic, fraise.providers.huggingface, fraise.providers.openai
with fraise.FraiseClient({server.url!r}, graph="light", embedder=lambda text: [1.0]) as client:
    client.remember("a parrot")
    assert client.explain("parrot").count == 1
"""
    assert not imported_by(program) & (HEAVY | VENDORS)


def test_the_remote_client_needs_no_home_folder(monkeypatch):
    for name in ("HOME", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    unknown_user = "import os; os.getuid = lambda: 1 << 30"
    assert "httpx2" in imported_by(f"{unknown_user}; import fraise; fraise.FraiseClient()")
