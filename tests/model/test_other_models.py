"""Real models other than the default: how each is read, and how a store moves to one."""

import json
import shutil
import warnings

import pytest
from support import cli_here, engine_on

import fraise
from benchmarks.recall import project
from fraise._embedding import Loader, files, spec, traits
from fraise._embedding.embedder import Embedder
from fraise._embedding.tokenizer import LATIN, Scripts
from fraise._language import analyser
from fraise._store import schema

CAT, KEYS = "我家的猫最喜欢吃三文鱼。", "Ключи лежат в синем ящике"
ADVICE = "fraise embed --embedder multilingual"


@pytest.fixture
def unnamed(monkeypatch):
    """No variable names an embedder."""
    monkeypatch.delenv("FRAISE_EMBEDDER")


def first(memory, query):
    hits = memory.recall(query=query)
    assert hits.degraded is None
    return hits[0].value if hits else None


def retag(db, name):
    with engine_on(db) as engine, engine.store.database.writing() as sql:
        schema.put_setting(sql, "model", f"0.1 {name}")


def test_the_default_has_the_fingerprint_that_older_stores_are_migrated_to(model):
    loaded = Loader(model).load()
    assert (loaded.fingerprint, loaded.embed_query("bees").floor) == (
        "8e4a37a2f1948698.2.0b1dd229",
        0.25,
    )


def test_measuring_the_default_gives_what_it_was_fitted_with(model, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))
    measured = Loader(model).load()._measure_traits()
    assert (measured.scripts, measured.centres) == (LATIN, ())
    assert measured.floor == pytest.approx(0.25, abs=0.015)


def test_multilingual_is_converted_to_the_same_bytes_everywhere(multilingual):
    assert Loader(multilingual).load().fingerprint == "44a1c5fdc57ad6f8.2.0b1dd229"


def test_multilingual_finds_meaning_across_languages(multilingual):
    with fraise.open(":memory:", model=multilingual) as memory:
        memory.remember_many([CAT, KEYS, "らいしゅう、ピアノのレッスンがあります"])
        assert first(memory, "宠物爱吃什么食物") == first(memory, "what does the cat eat?") == CAT
        assert first(memory, "where are the keys?") == KEYS
        assert first(memory, "music class").startswith("らいしゅう")
        assert first(memory, "火山为什么会喷发？") is None


def test_each_token_of_unspaced_text_has_its_own_term(multilingual):
    terms = Loader(multilingual).load().embed_query("北京，用PostgreSQL存数据。").terms
    words = ["北京", "用", "PostgreSQL", "存", "数据"]
    assert list(dict.fromkeys(terms)) == [analyser.word_terms(word)[0] for word in words]


def test_unspaced_text_is_cut_between_sentences(multilingual):
    loaded = Loader(multilingual).load()
    sentence = "委员会再次开会，记录了通常的事项，然后大家一起去吃饭。"
    passages = list(loaded._splitter.passages(sentence * 30, loaded.traits.scripts))
    assert len(passages) > 1
    assert [word for words in passages for word in words] == [loaded._splitter.word(sentence)] * 30


def test_a_model_is_shown_only_the_scripts_that_it_reads():
    mixed = "钥匙放在抽屉里面 да"
    assert Scripts(("Han",)).readable(mixed).split() == ["钥匙放在抽屉里面"]
    assert Scripts(("Cyrillic",), all_but=True).readable(mixed).split() == ["钥匙放在抽屉里面"]
    assert Scripts(("Han",)).cannot_read(KEYS)
    assert not LATIN.cannot_read("x = π")


def test_a_centred_model_finds_a_paraphrase_and_nothing_unrelated(e5):
    with fraise.open(":memory:", model=e5) as memory:
        memory.remember_many(["the parrot is turquoise", "the landlord reads the water meter"])
        assert first(memory, "what colour is the bird?") == "the parrot is turquoise"
        assert first(memory, "who composed the Goldberg variations?") is None


def test_multilingual_is_silent_on_unrelated_questions(multilingual):
    with fraise.open(":memory:", model=multilingual) as memory:
        shares = project.measure(memory)
    assert shares["unrelated"][0] >= 0.75
    assert shares["all"][1] >= 0.83


def test_a_model_is_measured_once_and_its_prefixes_are_part_of_it(e5, monkeypatch):
    found, loaded = files.find(e5), Loader(e5).load()
    assert (found.spec.query_prefix, loaded.traits.scripts) == ("query: ", LATIN)
    assert loaded.embed_query("bees").vector @ loaded.embed_fact("bees")[0].vector < 0.99
    monkeypatch.setattr(traits, "_measure", lambda *_: 1 / 0)
    assert Embedder(e5, found).traits == loaded.traits
    monkeypatch.setattr(traits, "load_or_measure", lambda *_: loaded.traits)
    for change in ({"query_prefix": ""}, {"pooling": "cls"}):
        other = Embedder(e5, found._replace(spec=found.spec._replace(**change)))
        assert other.fingerprint != loaded.fingerprint
        assert other.embed_query("bees").vector @ loaded.embed_query("bees").vector < 0.999


@pytest.mark.parametrize("pooling", [{"pooling_mode": "cls"}, {"pooling_mode_cls_token": True}])
def test_a_models_files_come_before_what_is_known_of_its_name(tmp_path, pooling):
    (tmp_path / "2_Pool").mkdir()
    for file, content in {
        "modules.json": [{"type": "sentence_transformers.models.Pooling", "path": "2_Pool"}],
        "2_Pool/config.json": {"pooling_mode_mean_tokens": False, **pooling},
        "config_sentence_transformers.json": {"prompts": {"query": "q: ", "passage": "p: "}},
    }.items():
        (tmp_path / file).write_text(json.dumps(content))
    assert spec.read("e5-small-v2", tmp_path) == spec.Spec("cls", "q: ", "p: ")


def test_switching_is_one_step(any_db, model, multilingual, unnamed):
    assert ADVICE in cli_here("remember", CAT, "--db", any_db).stderr
    assert "1 fact" in cli_here("embed", "--db", any_db, "--embedder", multilingual).stdout
    assert "0 facts with multilingual" in cli_here("embed", "--db", any_db).stdout
    with fraise.open(any_db) as memory:
        assert first(memory, "what does the cat eat?") == CAT
    with fraise.open(any_db, model=model) as memory:
        assert f"fraise embed --embedder {model}" in memory.recall("cat").degraded


def test_an_empty_store_keeps_a_folder_for_any_working_directory(
    db, tmp_path, model, unnamed, monkeypatch
):
    folder, found = tmp_path / "modèle 雪", files.find(model)
    folder.mkdir()
    shutil.copy(found.network, folder / "model.onnx")
    shutil.copy(found.tokenizer, folder)
    monkeypatch.chdir(tmp_path)
    cli_here("embed", "--db", db, "--embedder", folder.name)
    monkeypatch.chdir(folder)
    assert str(folder) in cli_here("embed", "--db", db).stdout


@pytest.mark.parametrize("name", ["someone/absent", "none", ".", "/absent", "/" + "x" * 5000, ""])
def test_a_store_cannot_choose_a_model_that_is_not_here(db, model, unnamed, monkeypatch, name):
    monkeypatch.setattr(files, "_download", lambda *_: pytest.fail("it tried to download"))
    retag(db, name)
    with fraise.open(db) as memory:
        memory.remember("the shed is locked")
        assert f"this is {model}" in memory.recall("shed").degraded


def test_an_unread_script_is_pointed_out_once_for_each_store(any_db, model):
    def advised(text, **options):
        with (
            fraise.open(any_db, model=model) as memory,
            warnings.catch_warnings(record=True) as seen,
        ):
            warnings.simplefilter("always")
            assert memory.remember(text, **options)
        return any(ADVICE in str(warning.message) for warning in seen)

    assert not advised("the café uses π and ünïcode")
    assert not advised(CAT, vector=[1, 0])
    assert [advised(KEYS), advised(CAT)] == [True, False]


def test_an_import_and_a_batch_point_it_out_too(db, tmp_path, model):
    notes = tmp_path / "notes.jsonl"
    notes.write_text(json.dumps({"value": KEYS}))
    assert ADVICE not in cli_here("import", notes, "--db", db).stderr
    done = cli_here("import", notes, "--db", db, "--embedder", model)
    assert (done.returncode, ADVICE in done.stderr) == (0, True)
    with fraise.open(":memory:", model=model) as memory, pytest.warns(match=ADVICE):
        memory.remember_many(["the shed is locked", CAT])
