"""Lint, compile, pack and run the TypeScript client in sdk/typescript, against real servers."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, cli, program

from fraise._version import __version__

SDK = ROOT / "sdk" / "typescript"
LOCK = SDK / "package-lock.json"
QUIET = {
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
}


def run(name, *arguments, cwd, **variables):
    done = subprocess.run(
        [program(str(name)), *map(str, arguments)],
        cwd=cwd,
        env=os.environ | QUIET | variables,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="session")
def sdk(tmp_path_factory):
    """A compiled copy of the package, so that tests in other processes can build theirs."""
    installed = SDK / "node_modules" / ".installed-lock"
    with LOCK.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        wanted = lock.read()
        if not installed.exists() or installed.read_text() != wanted:
            run("npm", "ci", "--ignore-scripts", cwd=SDK)
            installed.write_text(wanted)
    copy = tmp_path_factory.mktemp("typescript") / "sdk"
    shutil.copytree(SDK, copy, ignore=shutil.ignore_patterns("node_modules", "dist", "build"))
    (copy / "node_modules").symlink_to(SDK / "node_modules")
    run("npm", "run", "build", cwd=copy)
    run("npm", "run", "build:test", cwd=copy)
    return copy


def test_it_passes_the_linter(sdk):
    assert re.search(r"Checked [1-9]\d* files", run("npm", "run", "lint", cwd=sdk))


def test_its_own_tests_pass(sdk, start_server, db):
    key = cli("keys", "add", "agent", "--graph=a*", f"--db={db}").stdout.strip()
    report = run(
        "node",
        *("--test", "--test-reporter=tap", *sorted(sdk.glob("build/*.test.js"))),
        cwd=sdk,
        TEST_URL=start_server(db=":memory:").url,
        TEST_KEYED_URL=start_server().url,
        TEST_KEY=key,
        TEST_PYTHON=sys.executable,
    )
    assert re.search(r"^# pass [1-9]", report, re.MULTILINE)


def test_the_packed_client_runs_the_docs_in_an_empty_project(sdk, start_server, tmp_path):
    project, url = tmp_path / "project", start_server().url
    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    shutil.rmtree(sdk / "dist")  # Packing must build what it ships.
    run("npm", "pack", f"--pack-destination={tmp_path}", cwd=sdk)
    run("npm", "install", "--offline", next(tmp_path.glob("*.tgz")), cwd=project)
    assert [path.name for path in project.glob("node_modules/[!.]*")] == ["fraisedb"]

    def run_examples(name, blocks, *options):
        code = "\n".join(blocks).replace("http://localhost:9876", url)
        (project / f"{name}.ts").write_text(code, encoding="utf-8")
        strict = "--strict", "--module", "nodenext", "--target", "es2022", *options
        run(sdk / "node_modules/.bin/tsc", *strict, f"{name}.ts", cwd=project)
        return run("node", f"{name}.js", cwd=project)

    assert "the parrot is turquoise" in run_examples("readme", examples(SDK / "README.md"))
    *plain, with_ai = examples(ROOT / "docs" / "typescript.md")
    printed = run_examples("manual", plain)
    assert re.search(r"(?s)annual billing.*## Pinned.*monthly billing.*400 parse error", printed)

    (project / "node_modules" / "ai").symlink_to(SDK / "node_modules" / "ai")
    shutil.copy(sdk / "build" / "support.js", project)
    asking = """
        // @ts-ignore: it comes without its types.
        import { scripted } from "./support.js";
        const model = scripted(["remember_fact", { fact: "I keep bees" }]);
        console.log(await answer(model, "ilse", "hi"));
        console.log((await memory.recall("bees", { graph: "ilse" })).hits[0]?.value);
    """
    printed = run_examples("agent", [plain[0], with_ai, asking], "--skipLibCheck")
    assert "done\nI keep bees\n" in printed


def examples(page):
    return re.findall(r"(?ms)^```ts\n(.*?)^```", page.read_text(encoding="utf-8"))


def test_the_lock_names_no_host():
    root, *packages = json.loads(LOCK.read_text())["packages"].values()
    assert not any("resolved" in package for package in packages)
    assert all("integrity" in package for package in packages)
    assert "dependencies" not in root


def test_it_has_the_version_and_licence_of_the_project():
    assert json.loads((SDK / "package.json").read_text())["version"] == __version__
    assert (SDK / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
