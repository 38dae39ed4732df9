"""`fraise import` and `fraise export`, on real stores and a real server."""

import csv
import io
import json
import re
import stat
import sys
from pathlib import Path

import msgspec
import pytest
from support import ROOT, cli

import fraise
from fraise._core.facts import Fact
from fraise._formats import recognise, records
from fraise._formats.export import Record, lines
from fraise._formats.output import ExportStream, private_file


@pytest.fixture
def imported(command):
    """Import, and give how many facts were stored and how many skipped."""

    def imported(*arguments):
        counts = json.loads(command("import", *arguments, "--json").out)
        return counts["stored"], counts["skipped"]

    return imported


def facts_in(export):
    return [fact for fact in map(json.loads, export.split("\n")[:-1]) if "text" in fact]


def test_importing_twice_changes_nothing(command, imported, samples):
    stored, repeated = imported(samples, "--dry-run")
    assert "there is no store" in command("export", "--all", status=1).err
    assert imported(samples) == (stored, repeated)
    before = command("export", "--all").out
    assert len(facts_in(before)) == stored > 30
    assert imported(samples) == imported(samples, "--dry-run") == (0, stored + repeated)
    assert command("export", "--all").out == before


def test_it_says_what_it_stored_and_skipped(command, memory):
    memory.remember("bees", graph="farm")
    Path("a.csv").write_text("text,date\nbees,\nhoney\x1b[2J,\nhay,soon\n,2025-03-25\n")
    printed = command("import", "a.csv", "--graph=farm", "--skip-bad", "--dry-run")
    assert printed.out.splitlines() == [
        "read 1 file as csv",
        "  bees",
        "  honey\\x1b[2J",
        "would store 1 fact in @farm; skipped 1 already there; skipped 1 bad; "
        "left out 1 with no text",
    ]
    assert 'warning: a.csv, line 4: "soon" is not a date' in printed.err


def test_one_bad_line_stores_nothing_unless_it_is_skipped(command, imported, memory):
    Path("good.txt").write_text("".join(f"hive {n}\n" for n in range(10_050)))
    Path("bad.fql").write_text("remember@1 'bees'\nremember@99 'honey'\n")
    complaint = command("import", "good.txt", "bad.fql", status=1).err
    assert "bad.fql, line 2: " in complaint
    assert "--skip-bad" in complaint
    assert memory.describe().facts == memory.describe(graph=1).facts == 0
    assert imported("good.txt", "bad.fql", "--skip-bad") == (10_051, 0)


def test_a_vector_of_the_wrong_size_is_found_before_anything_is_stored(command, memory):
    memory.remember("bees", vector=[1.0, 2.0, 3.0])
    Path("a.json").write_text('[{"text": "hay"}, {"text": "honey", "vector": [1, 2]}]')
    assert "has 2 numbers and the graph's have 3" in command("import", "a.json", status=1).err
    assert memory.describe().facts == 1


def test_import_does_not_revive_what_was_corrected(imported, memory):
    Path("a.txt").write_text("choir meets Mondays\n")
    imported("a.txt")
    memory.remember("choir meets Fridays", replaces=memory.recall("choir").hits[0].id)
    assert imported("a.txt") == (0, 1)
    assert [hit.value for hit in memory.recall("choir")] == ["choir meets Fridays"]


def as_messages(turns):
    return [{"role": role, "content": text} for role, text, _ in turns]


def as_timed_messages(turns):
    return {"messages": [{"role": r, "content": text, "timestamp": at} for r, text, at in turns]}


def as_chatgpt(turns):
    mapping = {
        str(at): {
            "parent": str(at - 1),
            "message": {"author": {"role": role}, "create_time": at, "content": {"parts": [text]}},
        }
        for role, text, at in turns
    }
    return [{"title": f"{len(turns)} turns", "current_node": str(turns[-1][2]), "mapping": mapping}]


def as_claude(turns):
    return [{"uuid": "c", "chat_messages": [{"sender": r, "text": text} for r, text, _ in turns]}]


def as_claude_code(turns):
    return [
        {"type": role, "sessionId": "s", "timestamp": at, "message": {"content": text}}
        for role, text, at in turns
    ]


@pytest.mark.parametrize(
    "saved", [as_messages, as_timed_messages, as_chatgpt, as_claude, as_claude_code]
)
def test_a_grown_chat_adds_only_its_new_turns(command, imported, saved):
    texts = ["Hi", "ok", "Which wood?", "ok", "Which wood?", "ok"]
    turns = [(("user", "assistant")[n % 2], t, 1_700_000_000 + n) for n, t in enumerate(texts)]
    Path("chat.json").write_text(json.dumps(saved(turns[:4])))
    assert imported("chat.json") == (4, 0)
    for name, counts in (("chat.json", (2, 4)), ("copy of chat.json", (0, 6))):
        Path(name).write_text(json.dumps(saved(turns)))
        assert imported(name) == counts
    stored = facts_in(command("export").out)
    assert [(fact["place"], fact["text"]) for fact in stored] == [
        (n, f"{role.title()}: {text}") for n, (role, text, _) in enumerate(turns)
    ]
    assert len({fact["thread"] for fact in stored}) == 1


def fill(memory):
    """Graphs with history, a text that came back, repeated turns, expiry, meta and vectors."""
    choir = memory.remember("choir meets Mondays", said="2025-01-06", meta={"room": 2})
    choir = memory.remember("choir meets Fridays", said="2025-02-07", replaces=choir)
    memory.remember("choir meets Mondays", said="2025-03-03", replaces=choir, topics=["music"])
    memory.remember_many([{"value": "ok, choir", "thread": "standup"}] * 2)
    memory.remember("=choir\0 robes\u2028雪", ttl="30d", vector=[0.1, 0.2], source="shop")
    memory.remember("bees", graph="7", entities=["Ilse"])
    memory.remember("hay", graph=7)


def answers(memory):
    oldest = memory.recall("choir", asof="2025-01-10").hits[0]
    recalls = (
        memory.recall("choir"),
        memory.recall("choir", asof="2025-02-10"),
        memory.query(f"recall id:{oldest.replaced_by}"),
        memory.recall(vector=[0.1, 0.3]),
        memory.recall("bees", "hay", graph="7"),
    )
    found = [
        r["results"]["hits"] if isinstance(r, dict) else msgspec.to_builtins(r.hits)
        for r in recalls
    ]
    return [[hit | {"score": pytest.approx(hit["score"], 1e-4)} for hit in hits] for hits in found]


def test_a_whole_store_moves_with_its_ids_history_and_hits(command, imported, tmp_path, any_db):
    with fraise.open(tmp_path / "old.db") as old, fraise.open(any_db) as new:
        fill(old)
        assert "exported 8 facts" in command("export", "all.jsonl", "--all", "--db=old.db").err
        assert imported("all.jsonl", "--db", any_db) == (8, 0)
        assert imported("all.jsonl", "--db", any_db) == (0, 8)
        assert command("export", "--all", "--db", any_db).out == Path("all.jsonl").read_text(
            "utf-8"
        )
        assert all(answers(old))
        assert answers(new) == answers(old)


def test_csv_and_markdown_hold_the_current_facts(command, imported, memory):
    fill(memory)
    assert "exported 4 facts" in command("export", "a.csv").err
    rows = csv.DictReader(io.StringIO(Path("a.csv").read_text("utf-8-sig")))
    assert [row["text"] for row in rows] == [
        *("choir meets Mondays", "ok, choir", "ok, choir", "'=choir\0 robes\u2028雪")
    ]
    assert imported("a.csv") == (0, 4)
    command("export", "a.md")
    assert "## 2025-03-03\n\n- choir meets Mondays" in Path("a.md").read_text("utf-8")
    assert "Fridays" not in Path("a.md").read_text("utf-8")


def test_a_server_gives_the_same_export(command, memory, start_server):
    fill(memory)
    memory.remember("gravel " * 100_000)
    addr = f"--addr={start_server().url}"
    for arguments in (["--all"], ["--graph='7'"], ["--format=csv"], ["--format=markdown"]):
        assert command("export", *arguments, addr).out == command("export", *arguments).out
    assert "Give --db" in command("embed", addr, status=2).err


def test_a_failed_export_leaves_the_earlier_file(command, memory, tmp_path, samples):
    memory.remember("bees")
    path = tmp_path / "out" / "a.jsonl"
    command("export", path)
    before = path.read_bytes()
    assert sys.platform == "win32" or stat.S_IMODE(path.stat().st_mode) == 0o600
    whole = (samples / "export.jsonl").read_bytes()
    for answer, cause in ((whole[:-20], "cut short"), (b"<html>\n", "not an export")):
        with pytest.raises(fraise.FraiseError, match=cause), private_file(path) as stream:
            stream.writelines(ExportStream("choir", [answer]).written_as("jsonl"))
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_export_guards_against_slips(command, imported, db, samples):
    assert "there is no store" in command("export", status=1).err
    imported(samples / "export.jsonl")
    assert "is a database's file" in command("export", db, status=1).err
    assert "such as @choir" in command("export").err
    assert len(facts_in(command("export", "--graph=choir").out)) == 2


@pytest.mark.parametrize(
    ("call", "status", "cause"),
    [
        ("import a.txt --format=yaml", 2, "one of fraise, csv"),
        ("import a.txt --column=body", 2, "FIELD=NAME"),
        ("import a.txt --encoding=base64", 2, "cp1251"),
        ("import a.txt --graph=99", 2, "0 to 7"),
        ("import absent.txt --skip-bad", 1, "absent.txt: cannot be read"),
        ("import .", 1, "found no facts to import"),
        ("export a.csv --all", 2, "JSON Lines"),
    ],
)
def test_a_wrong_call_names_the_repair(command, call, status, cause):
    assert cause in command(*call.split(), status=status).err


def test_standard_input_may_be_any_format(db, memory, samples):
    with (samples / "chatgpt.json").open("rb") as piped:
        done = cli("import", "-", "--db", db, stdin=piped)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Assistant: Oak." in [hit.value for hit in memory.recall("oak")]


def test_a_full_disk_is_explained_and_leaves_nothing_behind(imported, memory, tmp_path):
    resource = pytest.importorskip("resource")

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path("a.txt").write_text("gravel " * 30_000)
    refused = cli("import", "a.txt", preexec_fn=small_files)
    assert (refused.returncode, memory.describe().facts) == (1, 0)
    assert "set TMPDIR" in refused.stderr
    imported("a.txt")
    assert "cannot write" in cli("export", "out/a.jsonl", preexec_fn=small_files).stderr
    assert list((tmp_path / "out").iterdir()) == []


def test_the_text_is_embedded_afterwards_if_the_model_can_be_had(command, db, model, tmp_path):
    Path("a.txt").write_text("Ilse keeps bees\nthe ferry leaves at nine\n")
    printed = command("import", "a.txt", "--embedder", tmp_path / "no-model")
    assert "stored 2 facts" in printed.out
    assert "fraise embed" in printed.err
    command("import", "a.txt", "--embedder", model)
    assert "embedded 0 facts" in command("embed", "--embedder", model).out
    with fraise.open(db, model=model) as memory:
        assert memory.recall("who produces honey?").hits[0].value == "Ilse keeps bees"


def export_naming(model):
    Path("a.jsonl").write_bytes(b"".join(lines(0, [Fact("猫は魚が大好きです")], model)))
    return "a.jsonl"


@pytest.mark.parametrize("flags", [(), ("--embedder", "none")])
def test_a_new_store_takes_the_exports_model(command, multilingual, monkeypatch, flags):
    monkeypatch.delenv("FRAISE_EMBEDDER")
    command("import", export_naming(multilingual), *flags)
    if flags:
        command("embed")
    assert "猫" in command("recall", "what does the cat eat?").out
    assert '"model":"multilingual"' in command("export").out


def test_an_export_cannot_choose_any_other_model(command):
    printed = command("import", export_naming("stranger/model"))
    assert "'stranger/model', and this store keeps its own" in printed.err
    assert "stranger" not in command("export").out


def test_the_export_that_the_docs_show_is_what_is_read_and_written(command, imported):
    text = (ROOT / "docs" / "export.md").read_text("utf-8")
    exports = re.findall(r"```jsonl\n(.*?)```", text, re.DOTALL)
    assert exports
    for export in exports:
        Path("shown.jsonl").write_text(export)
        assert imported("shown.jsonl", "--db=shown.db") == (2, 0)
        assert command("export", "--all", "--db=shown.db").out == export


def test_the_docs_and_help_name_every_format_field_and_key():
    importing, exporting = (
        (ROOT / "docs" / page).read_text("utf-8") for page in ("import.md", "export.md")
    )
    assert [
        name for name in [*recognise.READERS, *records.NAMES] if f"`{name}`" not in importing
    ] == []
    assert [key for key in Record.__struct_fields__ if f"`{key}`" not in exporting] == []
    shown = re.sub(r"-\n\s+", "-", cli("import", "--help").stdout)
    assert [name for name in recognise.READERS if name not in shown] == []


@pytest.mark.parametrize("name", ["import", "sync"])
def test_wildcards_work_where_no_shell_expands_them(command, memory, tmp_path, name):
    (folder := tmp_path / "notes [old]").mkdir()
    for file in ("bees.md", "plums.md", "wasps.txt"):
        (folder / file).write_text(f"This note is in {file}.")
    assert "no file matches" in command(name, folder / "*.csv", status=1).err
    command(name, folder / "*.md")
    assert {hit.source for hit in memory.recall("note")} == {"bees.md", "plums.md"}
