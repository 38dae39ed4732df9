"""Different things stay apart, and what an import leaves out is named."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import lacking

from fraise._formats.document import Report
from fraise._formats.files import files


def write(tree):
    for name, content in tree.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_rows_that_share_a_text_say_what_differs_and_totals_are_no_fact(read):
    table = (
        "text,date,person,kg,id\nFed,2025-03-01,Ilse,2,1\nFed,2025-03-01,Noor,2,2\n"
        "Hay,,,,3\nHay,,,,4\nTotal,2025-03-02,,,\nTotal:,,,4 kg,\n"
    )
    found = read("a.csv", table)
    assert found.texts == [
        "Fed (Ilse, 2025-03-01, kg: 2)",
        "Fed (Noor, 2025-03-01, kg: 2)",
        *("Hay", "Hay", "Total"),
    ]
    assert found.report.left_out == {"with a table's totals": 1}


@pytest.mark.parametrize(
    ("name", "before", "after", "new"),
    [
        (
            "a.md",
            "# Wax\n\nBuy it.",
            "# Wax\nStatus: Rejected\n\nBuy it.",
            "Wax (rejected): Buy it.",
        ),
        ("a.csv", "text,person\nFed,Ilse", "text,person\nFed,Ilse\nFed,Noor", "Fed (Noor)"),
        ("a.csv", "text\nFed", "text,person\nFed,\nFed,Noor", "Fed (Noor)"),
        ("a.csv", "text,date\nFed,2025-03-01", "text,date\nFed,2025-04-01", "Fed (2025-04-01)"),
        ("a.csv", "id,text\n1,Fed", "id,text,kg\n2,Fed,3\n3,Hay,4", "Hay"),
    ],
)
def test_an_edited_file_adds_just_what_is_new(command, name, before, after, new):
    write({name: before})
    command("import", name)
    write({name: after})
    assert "would store 1 fact" in command("import", name, "--dry-run").out
    assert "stored 1 fact" in command("import", name).out
    assert "stored 0 facts" in command("import", name).out
    assert f'"text":"{new}"' in command("export").out


def test_rows_of_two_files_that_share_a_text_stay_apart(command):
    write({"p/a.csv": "text,date\nFed,2025-03-01", "p/b.csv": "text,date\nFed,2025-04-01"})
    assert "stored 2 facts" in command("import", "p").out
    assert "stored 0 facts" in command("import", "p").out
    assert "Fed (2025-04-01)" in command("recall", "fed").out


@pytest.mark.parametrize("folder", ["", "docs/", "docs/deep/"])
def test_a_folder_is_listed_as_git_lists_it(folder):
    names = ("a.md", "keep.md", "b.txt", "c1.csv", "#d.md", "e f.md")
    folders = ("", "docs/", "docs/deep/", "docs/out/", "docs/deep/gen/", "all/", "all/in/", "only/")
    write({at + name: "" for at in (*folders, "only/in/") for name in names})
    write(
        {
            ".gitignore": "*.txt\r\n/a.md\nout/\n!out/keep.md\ndocs/**/c[0-9].csv\n\\#*\n!\n"
            "all/**\n!all/keep.md\n**/gen/*\n!**/gen/keep.md\ne\\ f.md  \n",
            "docs/.gitignore": "!b.txt\ndeep/a.md\n",
            "only/.gitignore": "*\n!*/\n!*.md\n",
        }
    )
    subprocess.run([shutil.which("git") or lacking("git"), "init", "-q"], check=True)
    listing = ["git", "ls-files", "-oz", "--exclude-per-directory=.gitignore", folder or "."]
    by_git = subprocess.check_output(listing, text=True).split("\0")
    found = {Path(file.name).as_posix() for file in files(folder or ".", ExitStack(), Report())}
    assert found == {name for name in by_git if name.endswith((".md", ".txt", ".csv"))}


def test_what_is_left_out_is_named_and_is_read_when_asked_for(command):
    write({"p/.git/HEAD": "", "p/.gitignore": "out/\n", "p/out/a.md": "built", "p/a.md": "bees"})
    write({"p/env/pyvenv.cfg": "", "p/env/a.txt": "a licence", "p/.trash/a.md": "old"})
    write({"p/bare.md": "# Hives\n![[plan.png]]"})
    printed = command("import", "p")
    assert "stored 1 fact" in printed.out
    for words in ("git ignores: out/", "environment: env/", ".trash/", "to read: bare.md"):
        assert words in printed.err
    for path in ("p/out", "p/out/a.md", "p/env"):
        report = Report()
        assert files(path, ExitStack(), report)
        assert not report.left_out
    assert "found no facts" in command("import", "p/bare.md", status=1).err


def test_backups_and_conflict_copies_are_left_out_and_named(read):
    copies = [
        "a.conflict1.md",
        "a_Ann-PC_Jan-01-101010-2025_Conflict.md",
        "Hive (Ilse's conflicted copy 2025-03-25).md",
        "Hive.sync-conflict-20250325-101500-AAAAAAA.md",
        "logseq/bak/Hive.md",
    ]
    write({f"p/{name}": "old" for name in copies} | {"p/Rota (conflict of dates).md": "new"})
    for path in ("p", shutil.make_archive("p", "zip", "p")):
        found = read(path)
        assert [fact.source for fact in found.facts] == ["Rota (conflict of dates).md"]
        assert len(found.report.unopened["as a backup or a conflict copy"]) == len(copies)


def test_the_users_global_git_excludes_apply(read, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    write(
        {"config": f"[core]\nexcludesFile = {tmp_path.as_posix()}/ignore", "ignore": "private.md"}
    )
    write({"p/.git/HEAD": "", "p/private.md": "mine", "p/a.md": "bees"})
    assert read("p").texts == ["bees"]
