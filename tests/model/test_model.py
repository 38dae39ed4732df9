"""The real built-in model: what it adds, and that it never costs a fact."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from support import FRAISE, cli, eventually, free_port

import fraise
from fraise._core.config import Settings
from fraise._core.facts import Request
from fraise._embedding import files
from fraise._embedding.embedder import Embedder
from fraise._engine import Engine

BIRD, PARAPHRASE = "the parrot is turquoise", "what colour is the bird?"


@pytest.fixture
def memory(db, model):
    with fraise.open(db, model=model) as opened:
        yield opened


@pytest.fixture
def folder(tmp_path, model):
    """A copy of the model."""
    copy, found = tmp_path / "model", files.find(model)
    copy.mkdir()
    shutil.copy(found.network, copy / "model.onnx")
    shutil.copy(found.tokenizer, copy / "tokenizer.json")
    return copy


@pytest.fixture
def other_model(folder):
    """Another file with vectors of the same size: the network, with a producer's name appended."""
    with (folder / "model.onnx").open("ab") as network:
        network.write(b"\x12\x05other")
    return folder


def values(hits):
    return [hit.value for hit in hits]


def test_a_paraphrase_is_found_and_an_unrelated_question_is_not(memory):
    memory.remember_many([BIRD, "the water meter is read monthly by the landlord"])
    hits = memory.explain(query=PARAPHRASE)
    assert (values(hits), hits.degraded) == ([BIRD], None)
    assert {"meaning", "tokens"} <= {part.source for part in hits[0].contributions}
    assert not memory.recall(query="who composed the Goldberg variations?")


def test_a_stray_word_answers_keywords_but_not_a_question(memory):
    memory.remember_many([BIRD, "code review needs two approvals in the main repository"])
    assert not memory.recall(query="what is the main ingredient of Spanish gazpacho soup?")
    assert len(memory.recall("main", "ingredient", "Spanish", "gazpacho", "soup")) == 1


def test_similar_facts_are_both_kept(memory):
    ids = {memory.remember(f"kiln reached {degrees} degrees") for degrees in (940, 970)}
    assert {hit.id for hit in memory.recall("kiln")} == ids
    assert memory.recall("kiln", "940")[0].value == "kiln reached 940 degrees"


def test_a_long_fact_is_found_by_its_end(memory):
    note = "The committee met again and minuted the usual items of business. " * 462
    note += "the gate opens with a brass token"
    memory.remember_many([note, "the committee has seven members"])
    assert values(memory.recall("brass", "token")) == [note]
    assert values(memory.recall(query="which metal coin unlocks the entrance?")) == [note]


@pytest.mark.filterwarnings("ignore:the built-in model cannot read")
def test_scripts_that_it_cannot_read_make_no_false_hits(memory):
    memory.remember_many(
        ["下周三要给花园浇水", "Ключи лежат в синем ящике", "钥匙在 the drawer 里面放着呢", BIRD]
    )
    assert not memory.recall(query="明天的会议几点开始")
    assert not memory.recall(query="Когда начинается совещание")
    hits = memory.recall("ключи")
    assert (values(hits), hits.degraded) == (["Ключи лежат в синем ящике"], None)
    assert values(memory.recall("drawer"))[0].startswith("钥匙")
    assert memory.describe().pending == 0


def test_a_caller_vector_does_not_load_the_model(db, tmp_path):
    with fraise.open(db, model=tmp_path / "absent") as memory:
        memory.remember(BIRD, vector=[1, 0])
        assert memory.recall("parrot", vector=[1, 0]).degraded is None


@pytest.mark.parametrize("fault", ["absent", "empty", "truncated"])
def test_without_the_model_facts_are_kept_and_embedded_later(db, model, folder, fault):
    if fault == "truncated":
        (folder / "model.onnx").write_bytes(b"\x08\x07 cut short")
    else:
        (folder / "model.onnx").unlink()
    with fraise.open(db, model=folder / "nothing" if fault == "absent" else folder) as memory:
        memory.remember(BIRD)
        hits = memory.recall("parrot")
        assert values(hits) == [BIRD]
        assert str(folder) in hits.degraded
        assert memory.describe().pending == 1
    with fraise.open(db, model=model) as memory:
        hits = memory.recall(query=PARAPHRASE)
        assert (values(hits), hits.degraded, memory.describe().pending) == ([BIRD], None, 0)


def test_offline_with_nothing_cached(db, tmp_path, model):
    env = {
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",
        "HF_HOME": str(tmp_path / "hub"),
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "FRAISE_EMBEDDER": model,
    }
    assert cli("remember", BIRD, "--db", db, env=env).returncode == 0
    found = cli("recall", "parrot", "--db", db, env=env)
    assert (found.returncode, BIRD in found.stdout) == (0, True)
    assert "could not be downloaded" in found.stderr


def test_a_cache_folder_that_cannot_be_found_leaves_text_search(db, model):
    env = {"HF_HUB_CACHE": "~no-such-user/hub", "FRAISE_EMBEDDER": model}
    assert cli("remember", BIRD, "--db", db, env=env).returncode == 0
    found = cli("recall", "parrot", "--db", db, env=env)
    assert (found.returncode, BIRD in found.stdout) == (0, True)


def test_the_token_bits_that_a_graph_keeps_stay_within_what_it_is_charged(db, model):
    facts = [" ".join(f"parrot {n} cage {word}" for word in range(30)) for n in range(20)]
    with closing(Engine(Settings(db=db, embedder=model))) as engine:
        memory = fraise.Memory(engine)
        for graph, texts in (("long", facts), ("short", [BIRD])):
            for text in texts:
                memory.remember(text, graph=graph)
            first = values(memory.recall(query=PARAPHRASE + " parrot", graph=graph))
            assert values(memory.recall(query=PARAPHRASE + " parrot", graph=graph)) == first != []
            with engine.cache.reading(graph, engine.clock()) as view:
                index = view.cached.index
            assert sum(map(len, index._token_bits.values())) < index._token_bits_room
        assert index._token_bits


def test_a_cached_model_needs_no_hub_client(db, model):
    program = f"""import fraise, sys
memory = fraise.open({db!r}, model={model!r})
memory.remember({BIRD!r})
sys.exit(not memory.recall(query={PARAPHRASE!r}) or "huggingface_hub" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_model_that_raises_costs_no_fact(memory, monkeypatch):
    memory.remember("the shed is locked")
    with monkeypatch.context() as patch:
        patch.setattr(Embedder, "_run", lambda *_: 1 / 0)
        memory.remember(BIRD)
        hits = memory.recall("parrot")
        assert values(hits) == [BIRD]
        assert "failed" in hits.degraded
    assert values(memory.recall(query=PARAPHRASE)) == [BIRD]


def test_the_same_model_in_a_folder_is_the_same_model(memory, db, folder):
    memory.remember(BIRD)
    with fraise.open(db, model=folder) as again:
        hits = again.recall(query=PARAPHRASE)
        assert (values(hits), hits.degraded) == ([BIRD], None)


def test_another_model_is_never_compared_until_embed_redoes_the_store(any_db, model, other_model):
    with fraise.open(any_db, model=model) as first, fraise.open(any_db, model=other_model) as other:
        first.remember(BIRD)
        other.remember("the shed is locked")
        hits = other.recall(query=PARAPHRASE)
        assert not hits
        assert "fraise embed" in hits.degraded
        assert values(other.recall("parrot")) == [BIRD]
        assert other.describe().pending == 1

        assert "embedded 2 facts" in cli("embed", "--db", any_db, "--embedder", other_model).stdout
        assert values(other.recall(query=PARAPHRASE)) == [BIRD]
        assert "fraise embed" in first.recall(query=PARAPHRASE).degraded


def test_embed_can_be_interrupted_and_goes_on(db, model):
    with fraise.open(db) as memory:
        memory.remember_many(
            f"note {n} " + "about the orchard and its bees " * 5 for n in range(400)
        )
    watcher = Engine(Settings(db=db, embedder="none"))
    command = [*FRAISE, "embed", "--db", db, "--embedder", model]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: watcher.embeddings.pending() < 400)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    left = watcher.embeddings.pending()
    assert 0 < left < 400
    assert f"embedded {left} facts" in cli(*command[len(FRAISE) :]).stdout
    assert watcher.embeddings.pending() == 0
    watcher.close()


def test_an_engine_that_never_waits_answers_while_the_model_loads(db, model, monkeypatch):
    may_load, find = threading.Event(), files.find
    monkeypatch.setattr(files, "find", lambda *how: may_load.wait() and find(*how))
    engine = Engine(Settings(db=db, embedder=model), waits=False)
    try:
        engine.run(Request(f"remember '{BIRD}'"))
        results = engine.run(Request("recall parrot")).results
        assert (results.count, "loading" in results.degraded) == (1, True)
        may_load.set()
        eventually(lambda: not engine.embeddings.pending())
        assert engine.run(Request(f"recall '{PARAPHRASE}'")).results.count == 1
    finally:
        may_load.set()
        engine.close()


def test_a_server_embeds_a_batch_behind(start_server, model):
    server = start_server("--embedder", model)
    batch = json.dumps({"queries": [{"query": f"remember '{BIRD}'"}]}).encode()
    assert server.request("POST", "/api/v1/batch", batch).status == 200
    eventually(lambda: server.q("describe").body["results"]["pending"] == 0)
    assert server.request("GET", "/").body["embedder"] == "ready"
    assert server.q(f"recall '{PARAPHRASE}'").body["results"]["count"] == 1


def test_one_text_that_the_model_fails_on_holds_up_no_other(memory, monkeypatch):
    read = Embedder.embed_fact
    monkeypatch.setattr(
        Embedder, "embed_fact", lambda m, text: 1 / 0 if text == "jinx" else read(m, text)
    )
    memory.remember_many(["jinx", BIRD])
    assert values(memory.recall(query=PARAPHRASE)) == [BIRD]
    assert values(memory.recall("jinx"))[0] == "jinx"


def test_a_child_forked_during_embedding_can_recall(db, model):
    program = f"""import fraise, os, sys
memory = fraise.open({db!r}, model={model!r})
memory.remember({BIRD!r})
memory.remember_many(f"note {{n}} on the orchard" for n in range(100))
if child := os.fork():
    sys.exit(os.waitpid(child, 0)[1] != 0)
os._exit(not memory.recall(query={PARAPHRASE!r}))"""
    assert subprocess.run([sys.executable, "-c", program], timeout=120).returncode == 0
