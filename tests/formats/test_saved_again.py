"""The samples give the same facts however they were saved and delivered."""

import codecs
import gzip
import io
import json
import zipfile
from pathlib import Path

import pytest

from fraise._core import limits

FORMATS = {
    "chatgpt.json": "chatgpt",
    "claude.json": "claude",
    "export.jsonl": "fraise",
    "facts.csv": "csv",
    "facts.fql": "fql",
    "facts.txt": "text",
    "mem0.json": "mem0",
    "memory.jsonl": "mcp-memory",
    "messages.json": "messages",
    "notes.md": "markdown",
    "records.json": "json",
    "session.jsonl": "claude-code",
}
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "cp1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines around": lambda text: f"\n \n{text}\n\n".encode(),
}


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize("name", FORMATS)
def test_every_way_of_saving_gives_the_same_facts(read, samples, name):
    clean = read(samples / name)
    assert "café" in " ".join(clean.texts)
    for how, save in SAVINGS.items():
        again = read(name, save((samples / name).read_text("utf-8")))
        assert (again.graphs, again.report.problems) == (clean.graphs, []), how


@pytest.mark.parametrize(("name", "format_"), FORMATS.items())
def test_the_format_is_recognised_without_the_files_name(read, samples, name, format_):
    unnamed = read("download", (samples / name).read_bytes())
    assert unnamed.report.formats == {format_: 1}
    assert unnamed.texts == read(samples / name).texts


@pytest.mark.parametrize("name", [name for name in FORMATS if ".json" in name])
def test_json_may_be_laid_out_in_any_way(read, samples, name):
    text = (samples / name).read_text("utf-8")
    values = list(map(json.loads, text.splitlines() if name.endswith("l") else [text]))
    items = values[0] if isinstance(values[0], list) else values
    for layout in (
        json.dumps(items),
        json.dumps(items, indent=2, sort_keys=True),
        "\n".join(json.dumps(item, indent=2) for item in items),
        f"```json\n// copied\n{text}```\n",
    ):
        assert read(name, layout).graphs == read(samples / name).graphs


def test_a_folder_and_its_zip_give_what_their_files_give(read, samples):
    members = {name: (samples / name).read_bytes() for name in FORMATS}
    whole = read(samples)
    assert sorted(whole.texts) == sorted(t for name in FORMATS for t in read(samples / name).texts)
    assert read("all.zip", zipped(members)).graphs == whole.graphs


def test_a_folder_passes_over_what_holds_no_facts(read, tmp_path):
    for name, content in {
        ".claude/CLAUDE.md": "Use tabs",
        ".git/notes.txt": "hidden",
        "deep/facts.txt": "Ilse keeps bees",
        "empty.md": "",
        "node_modules/x/README.md": "a library",
        "package.json": '{"name": "x", "description": "a package"}',
        "photo.png": "PNG",
        "prices.csv": "item,price\nhoney,4",
        "s-1/subagents/a.txt": "an errand",
        "s-1/tool-results/b.txt": "a listing",
    }.items():
        path = tmp_path / "project" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    found = read("project")
    assert [fact.source for fact in found.facts] == [".claude/CLAUDE.md", "deep/facts.txt"]
    assert found.report.passed_over == ["empty.md", "package.json", "photo.png", "prices.csv"]


def test_an_accounts_export_gives_only_its_conversations(read, samples):
    members = {"chat.html": "<html>", "file-1-upload.txt": "an attachment"}
    members["conversations.json"] = (samples / "chatgpt.json").read_bytes()
    assert read("export.zip", zipped(members)).facts == read(samples / "chatgpt.json").facts


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Ключ лежит в синем ящике", "cp1251"),
        ("Call Иван about the big order for Monday", "cp1251"),
        ("Der Schlüssel liegt in der Küche", "mac_roman"),
        ("仓库的备用钥匙放在蓝色抽屉里", "gbk"),
        ("カギは青い引き出しにある", "cp932"),
        ("열쇠는 파란 서랍에 있다", "cp949"),
        ("Klucz leży w szufladzie, obok małej łyżki", "cp1250"),
    ],
)
def test_another_code_page_is_refused_until_it_is_named(read, text, encoding):
    content = f"first\n{text}\n".encode(encoding)
    assert "the text is neither" in read("a.txt", content).problem
    assert read("a.txt", content, encoding=encoding).texts == ["first", text]


@pytest.mark.parametrize(
    "text",
    [
        "Die „Größe“ ist groß“ – 5 € für 3 m²",
        "«\xa0Été\xa0» à l’hôtel, déjà…",
        "¿Qué año? ¡Sí! Informação",
        "Hääyö Åbo, þýðing",
    ],
)
def test_western_text_is_not_mistaken_for_another_code_page(read, text):
    assert read("a.txt", text.encode("cp1252")).texts == [text.replace("\xa0", " ")]


@pytest.mark.parametrize(("name", "head"), [("a.txt", ""), ("a.md", ""), ("a.csv", "text\n")])
def test_what_pasting_leaves_in_a_text_is_dropped(read, name, head):
    assert read(name, f"{head}\x1b[32mIlse\xa0keeps\x1b[0m bees\0").texts == ["Ilse keeps bees"]


def test_a_stray_byte_spoils_only_its_own_line(read):
    found = read("a.txt", "Đà Nẵng 雪\n".encode() + "café\n".encode("cp1252"))
    assert "line 2: holds bytes of another encoding" in found.problem
    assert [fact.text for fact in found.kept] == ["Đà Nẵng 雪"]


REFUSED = {
    "absent.md": (None, "cannot be read"),
    "empty.csv": (b"", "is empty"),
    "facts.xlsx": (zipped({"[Content_Types].xml": ""}), "save it as CSV"),
    "facts.gz": (gzip.compress(b"a fact"), "unpack it"),
    "memory.db": (b"SQLite format 3\0", "is a database"),
    "noise": (bytes(range(256)) * 4, "is not text"),
    "page.html": (b"<!DOCTYPE html><p>hi", "is HTML"),
    "cut.zip": (zipped({"a.txt": "a fact"})[:50], "damaged or cut short"),
    "spoilt.zip": (zipped({"a.txt": "a fact"}, 0).replace(b"a fact", b"a fake"), "damaged"),
    "bzip.zip": (zipped({"a.txt": "a fact"}, zipfile.ZIP_BZIP2), "unusual compression"),
    "half.txt": ("a fact".encode("utf-16")[:-1], "cut short"),
    "long.txt": (b"x" * (limits.LINE_CHARACTERS + 1), "line 1: the line is over"),
    "large.txt": (b"x " * 600_000, "line 1: the fact is over"),
    "deep.json": (b'{"text":' + b"[" * 200_000, "nests too deeply"),
    "deep.md": (b">" * 200 + b" a fact", "nest over 40 deep"),
    "cut.json": (b'[{"text": "a"},\n{"text": "b', "line 2: this is not JSON (the file is cut"),
    "printed": (b"{'results': [{'memory': 'bees'}]}", "json.dump"),
    "other.json": (b'{"colour": "red"}', "among colour; rename one to text"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(read, name):
    content, cause = REFUSED[name]
    problem = read(name, content).problem
    assert cause in problem
    assert Path(name).name in problem


@pytest.mark.parametrize(
    ("limit", "name", "content", "cause"),
    [
        ("ZIP_RATIO_FROM_BYTES", "a.zip", zipped({"a.txt": "a" * 900_000}), "200 times"),
        ("ZIP_BYTES", "a.zip", zipped({"a.txt": "a fact"}), "unpacks to 6 bytes"),
        ("IMPORT_FILES", "a.zip", zipped({"a.txt": "a", "b.txt": "b"}), "over 1 files"),
        ("MARKDOWN_BYTES", "a.md", "a fact", "--format text"),
        ("MARKDOWN_PARTS", "a.md", "a | b", "lines and cells"),
        ("JSON_VALUE_CHARACTERS", "a.json", '{"text": "a fact"}', "one JSON value is over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_size_limits_hold(read, monkeypatch, limit, name, content, cause):
    assert read(name, content).facts
    monkeypatch.setattr(limits, limit, 1)
    assert cause in read(name, content).problem


def test_json_values_are_read_across_the_edges_of_blocks(read):
    texts = [f"{n} " + "é🦜\\" * (n % 50) for n in range(3000)] + ["x" * 300_000]
    records = [{"text": text, "n": 1e-7 * n, "ok": True} for n, text in enumerate(texts)]
    assert read("a.json", records).texts == [text.strip() for text in texts]


def test_json_lines_go_on_after_a_broken_line(read):
    found = read("a.jsonl", '{"text": "a"}\n{"text": "b\n{"text": "c"}\n')
    assert "line 2: this is not JSON" in found.problem
    assert [fact.text for fact in found.kept] == ["a", "c"]
