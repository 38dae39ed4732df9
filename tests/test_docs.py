"""Run the examples in the docs, follow their links, and hold their tables to the code's.

Each page runs in order, in a scratch folder with a store of its own: `python` blocks in one
namespace, `sh` blocks with `bash -e` (variables carry over), `fql` blocks a statement a line, and
`toml` blocks as config files. `<!-- not run: WHY -->` above a block leaves it out.
"""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt
from support import ROOT, move_home, program

import fraise
from fraise._cli.main import COMMANDS
from fraise._core import config
from fraise._core.config import GO_ONLY_KEYS
from fraise._fql import CLAUSES, VERBS
from fraise.constants import KEYWORDS

PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
SERVER = re.compile(r"(localhost|127\.0\.0\.1):9876")
NOT_RUN = re.compile(r"<!-- not run: \S.* -->")
# In an `fql` block this stands for the id that the last `remember` gave.
EXAMPLE_ID = "k3x7q2m5ab"
PARAMETERS = {"v": [0.1, 0.2, 0.3], "m": {"ticket": 41}}


def text_of(page):
    return page.read_text(encoding="utf-8")


def tokens(page):
    return MarkdownIt().enable("table").parse(text_of(page))


def examples(page):
    """The language, line and text of each block that is to be run."""
    found = tokens(page)
    return [
        (token.info.strip(), token.map[0] + 1, token.content)
        for before, token in zip([None, *found], found, strict=False)
        if token.type == "fence"
        and token.info.strip() in ("python", "sh", "fql", "toml")
        and not (before and before.type == "html_block" and NOT_RUN.search(before.content))
    ]


class Reader:
    """Someone who works through one page, typing what it shows."""

    def __init__(self, page, private):
        self.page, self.private = page, private
        self.namespace = {"__name__": "__main__"}
        self.last_id = EXAMPLE_ID
        self.shells = []

    def python(self, line, code):
        exec(compile("\n" * line + code, str(self.page), "exec"), self.namespace)

    def sh(self, line, code):
        variables, output = self.private / "variables", self.private / "output"
        variables.touch()
        script = f". '{variables}'; set -a\n{code}\nexport -p > '{variables}'"
        with output.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            shell = subprocess.Popen(
                [program("bash"), "-ec", script], start_new_session=True, **streams
            )
        self.shells.append(shell)
        status = shell.wait(120)
        assert status == 0, f"{self.page.name}:{line}\n{code}\n{output.read_text(errors='replace')}"

    def fql(self, line, code):
        with fraise.open() as memory:
            for statement in filter(str.strip, code.splitlines()):
                query = statement.replace(EXAMPLE_ID, self.last_id)
                self.last_id = memory.query(query, parameters=PARAMETERS).get("id", self.last_id)

    def toml(self, line, code):
        file = self.private / f"line-{line}.toml"
        file.write_text(code, encoding="utf-8")
        config.load({}, str(file), print)

    def close(self):
        """End whatever the page's shells left running."""
        for shell in self.shells:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, db, tmp_path, tmp_path_factory, monkeypatch, start_server):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FRAISE_DB", db)
    move_home(monkeypatch, tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    port = start_server().port if SERVER.search(text_of(page)) else None
    reader = Reader(page, tmp_path_factory.mktemp("reader"))
    try:
        for language, line, code in examples(page):
            getattr(reader, language)(line, SERVER.sub(rf"\1:{port}", code))
    finally:
        reader.close()


def anchors(page):
    found = tokens(page)
    titles = [found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def broken_links(page):
    for token in (child for block in tokens(page) for child in block.children or ()):
        link = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "")
        if link.scheme or not (link.path or link.fragment):
            continue
        target = page.parent / unquote(link.path) if link.path else page
        has_heading = target.suffix == ".md" and link.fragment
        if not target.exists() or (has_heading and link.fragment not in anchors(target)):
            yield f"{page.name}: {link.geturl()}"


def test_relative_links_lead_somewhere():
    broken = sorted(link for page in {*PAGES, *ROOT.glob("*.md")} for link in broken_links(page))
    assert not broken, "\n".join(broken)


def table(name, heading):
    """The rows of the first table under a heading, less its header, as lists of cells."""
    section = text_of(ROOT / "docs" / name).partition(f"# {heading}\n")[2]
    lines = re.search(r"(?m)(^\|.*\n)+", section)[0].splitlines()[2:]
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def test_the_reference_has_the_grammars_verbs_clauses_and_reserved_words():
    assert table("fql.md", "Verbs") == [
        [f"`{verb.name}`", verb.meaning, " ".join(f"`{name}:`" for name in verb.clauses)]
        for verb in VERBS.values()
    ]
    assert table("fql.md", "Clauses") == [
        [f"`{clause.name}:{clause.example}`", clause.meaning, "yes" * clause.repeats]
        for clause in CLAUSES.values()
    ]
    reserved = re.search(r"to search for them:\s+`(.*)`", text_of(ROOT / "docs/fql.md"))[1]
    assert set(reserved.split()) == KEYWORDS


def test_the_errors_shown_are_the_ones_given(memory):
    shown = re.findall(r"(?m)^> (.*)\n(parse error.*)", text_of(ROOT / "docs/fql.md"))
    assert shown
    for query, message in shown:
        with pytest.raises(fraise.FraiseAPIError, match=f"{re.escape(message)}$"):
            memory.query(query)


def test_every_setting_is_documented_with_its_default():
    assert table("configuration.md", "Settings") == [
        [f"`{s.key}`", f"`--{s.flag}`", f"`{json.dumps(s.default)}`" * (s.default != ""), s.meaning]
        for s in config.TABLE
    ]
    names = [*GO_ONLY_KEYS, *(setting.variable for setting in config.TABLE if setting.variable)]
    page = text_of(ROOT / "docs/configuration.md")
    assert [name for name in names if f"`{name}`" not in page] == []


def test_every_command_is_documented():
    rows = table("cli.md", "The command line")
    assert {name for row in rows for name in re.findall(r"`(\w+)`", row[0])} == set(COMMANDS)


def test_every_route_of_the_schema_is_documented(server):
    rows = table("http.md", "Routes")
    documented = {path for row in rows for path in re.findall(r"`[A-Z]+ (\S+)`", row[0])}
    assert documented >= set(server.request("GET", "/openapi.json").body["paths"])
