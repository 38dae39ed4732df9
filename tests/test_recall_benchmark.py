"""The recall benchmark's readers, baseline and kept stores, on tiny invented inputs."""

import hashlib
import io
import tarfile
from datetime import UTC, datetime

import pytest

import fraise
from benchmarks.recall import runs, stores
from benchmarks.recall.fts5 import Fts5
from benchmarks.recall.sets import beam, lifebench, originals, realmem


def _realmem():
    def session(uuid, *turns):
        lines = [{"speaker": "User", "is_query": False} | turn for turn in turns]
        return {
            "session_uuid": uuid,
            "current_time": "2025-03-03 (Monday)",
            "dialogue_turns": lines,
        }

    sessions = [
        session("a", {"content": "the kiln is hot"}, {"content": "ok"}, {"content": "ok"}),
        session(
            "b",
            {"content": "is the kiln hot?", "is_query": True, "category_name": "state"},
            {"content": "the kiln was hot", "memory_session_uuids": ["a", "b"]},
        ),
    ]
    return realmem.read({"dataset/Ida_dialogues_256k.json": {"dialogues": sessions}})


def test_beam_hides_its_markers_and_counts_only_the_update():
    exchange = [
        {"role": "user", "id": 0, "time_anchor": "May-02-2024", "content": "Tea? ->-> 1,N/A"},
        {"role": "assistant", "id": 1, "content": "Yes."},
    ]
    questions = {
        "abstention": [{"question": "a"}],
        "knowledge_update": [
            {"question": "b", "source_chat_ids": {"original_info": [0], "updated_info": [1]}}
        ],
        "event_ordering": [{"question": "c", "source_chat_ids": {"first": [[0], 1]}}],
    }
    (corpus,) = beam.read(
        {
            "7/chat.json": [{"turns": [exchange]}],
            "7/probing_questions/probing_questions.json": questions,
        }
    )
    assert [item.arguments["value"] for item in corpus.items] == ["User: Tea?", "Assistant: Yes."]
    assert corpus.items[1].arguments["said"] == datetime(2024, 5, 2, tzinfo=UTC)
    assert {q.text: q.evidence for q in corpus.questions} == {"b": {1}, "c": {0, 1}}


def test_lifebench_counts_only_evidence_that_is_stored():
    note = {"summarized_info": "买了茶", "datetime": "2025-01-02 03:04:05", "phone_id": 3}
    call = {"type": "call", "id": 3}
    files = {f"li/phone_data/{kind}.json": [] for kind in ("calendar", "photo", "sms")} | {
        "li/phone_data/note.json": [note],
        "li/QA/QA_clean.json": [
            {
                "question": "a",
                "question_type": "k",
                "evidence": [{"type": "note", "id": "3"}, call],
            },
            {"question": "b", "question_type": "k", "evidence": [call]},
        ],
    }
    (corpus,) = lifebench.read(files)
    assert [(q.text, q.evidence) for q in corpus.questions] == [("a", corpus.items[0].labels)]


def test_a_realmem_question_sees_only_earlier_sessions(tmp_path):
    corpora = _realmem()
    with stores.stored("tiny", corpora, "none", tmp_path) as store:
        for (answer,) in (runs.ask(store, corpora), runs.ask_fts5(corpora)):
            assert set(answer.hits) == {frozenset("a")}
            assert runs.recall([answer]) == 1


def test_a_store_keeps_equal_turns_apart_and_is_written_once(tmp_path, monkeypatch):
    def labels(corpora):
        with stores.stored("tiny", corpora, "none", tmp_path) as store:
            assert store.memory.describe(graph="Ida").facts == len(corpora[0].items)
            return store.labels["Ida"]

    (corpus,) = _realmem()
    first = labels([corpus])
    assert len(first) == 5
    with monkeypatch.context() as patched:
        patched.delattr(fraise.Memory, "remember_many")
        assert labels([corpus]) == first
    (tmp_path / "tiny.default.db").unlink()
    assert len(labels([corpus])) == 5
    assert len(labels([corpus._replace(items=corpus.items[:2])])) == 2


def test_the_baseline_stems_and_finds_chinese_words():
    table = Fts5([("the parrots sang", None), ("我们周五去爬山了", None)])
    assert table.search('which "parrot" OR?', 5) == [0]
    assert table.search("哪天爬山？", 5) == [1]
    assert table.search("is the?", 5) == []


def test_originals_are_checked_wherever_they_come_from(tmp_path, monkeypatch):
    files = {"x/a.json": hashlib.sha256(b"[1]").hexdigest()}
    monkeypatch.setitem(
        originals.PINS, "tiny", {"repository": "o/r", "commit": "c", "files": files}
    )
    monkeypatch.setattr(originals, "CACHE", tmp_path / "cache")
    replies = [b"[1]", b"[2]"]
    monkeypatch.setattr("urllib.request.urlopen", lambda *_, **__: io.BytesIO(replies.pop()))
    with pytest.raises(SystemExit, match="not the pinned file"):
        originals.read("tiny", None)
    with pytest.raises(SystemExit, match="has neither"):
        originals.read("tiny", tmp_path)
    for data in (None, None, tmp_path / "cache"):
        assert originals.read("tiny", data) == {"x/a.json": [1]}
    with tarfile.open(tmp_path / "tiny.tar.xz", "w:xz") as archive:
        archive.add(tmp_path / "cache/tiny/x", "x")
    assert originals.read("tiny", tmp_path) == {"x/a.json": [1]}
    (tmp_path / "cache/tiny/x/a.json").write_text("[2]")
    with pytest.raises(SystemExit, match="is not the file at"):
        originals.read("tiny", tmp_path / "cache")
