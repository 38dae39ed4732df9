"""Which words find which facts. The model can hide a fault or cause one, so it is on and off."""

import pytest

pytestmark = pytest.mark.parametrize(
    "door", ["python", "python-model", "cli", "mcp", "http-pgbouncer"], indirect=True
)

# A fact, and searches that must each put it first among all of these facts.
FOUND_FIRST = {
    "Noor's spare-parts bin is at dock:7": [
        *("spare-parts", "Noor's", "Noor’s", "noor", "at dock:7", '"spare', "bin NOT (dock"),
    ],
    "Ferry tickets are sold at pier nine": ["where could somebody buy ferry tickets?", "selling"],
    "pinned at v7.12.3": ["7.12.3", "v7.12.3"],
    "pinned at v7.3.12": ["7.3.12"],
    "see lib/tide/moon_phase.py": ["moon phase", "lib/tide/moon_phase.py", "MoonPhase"],
    "solver is in C++": ["C++", "c++"],
    "launcher is in C#": ["C#"],
    "wrap the FraiseClient": ["FraiseClient", "fraiseclient"],
    "a fraise client": ["client"],
    "Zoë's CAFÉ opens in Đà Nẵng": ["zoe", "cafe", "cafe\u0301", "ＣＡＦＥ", "da nang", "opening"],
    "die Straße in Ærøskøbing": ["STRASSE", "ærøskøbing"],
    "the children ran home": ["child", "running"],
    "我对花生过敏": ["花生", "敏", "账单，花生"],
    "東京でラーメンを食べた": ["ラーメン", "ﾗｰﾒﾝ", "東京"],
    "나는 땅콩알레르기가 있다": ["땅콩", "알레르기"],
    "ฉันแพ้ถั่วลิสง": ["ถั่ว"],
    "Ключ лежит под ковриком": ["ключ", "КОВРИКОМ"],
    "un cœur simple": ["coeur"],
    "مَرْحَبًا بكم": ["مرحبا"],
    "שָׁלוֹם עולם": ["שלום"],
    "dropped my iPhone15": ["iphone", "15"],
    "the mascot is 🦜!": ["🦜"],
    "Theo is not vegetarian": ["not vegetarian"],
    "Ana is vegetarian": ["Ana"],
    "May flew to the US": ["May", "US"],
    "send an e-mail": ["email", "e-mail"],
}


def values(hits):
    return [hit.value for hit in hits]


def test_words_match_across_case_width_accents_inflection_and_punctuation(memory, beside):
    beside.remember_many(list(FOUND_FIRST))
    searches = {search: fact for fact, its in FOUND_FIRST.items() for search in its}
    assert {s: "".join(values(memory.recall(query=s, top=1))) for s in searches} == searches


def test_a_colon_in_a_phrase_is_text(memory):
    memory.remember("Noor's spare-parts bin is at dock:7")
    # The shell takes one pair of quotes off, and would leave a clause.
    assert memory.recall(query="'dock:7'").count == 1


def test_a_part_finds_an_identifier_and_the_whole_ranks_first(memory, beside):
    beside.remember_many(["use FraiseClient", "use fraise client", "use a socket"])
    assert "use FraiseClient" in values(memory.recall("client"))
    assert values(memory.recall("FraiseClient"))[0] == "use FraiseClient"


def test_a_word_in_unspaced_text_finds_only_its_fact(memory, beside):
    beside.remember_many(["仓库的备用钥匙放在蓝色抽屉里", "下周三要给花园浇水"])
    for word in ("钥匙", "蓝色抽屉"):
        assert values(memory.recall(word)) == ["仓库的备用钥匙放在蓝色抽屉里"]


def test_negations_are_searched_for(memory, beside):
    beside.remember_many(["no dogs", "not today", "neither fish nor fowl", "cannot swim"])
    for word in ("no", "not", "nor", "cannot"):
        found = memory.recall(word)
        assert word in found[0].value.split()
        assert found.warnings == []


def test_a_question_that_nothing_relates_to_has_no_hits(memory, beside):
    beside.remember_many(["the parrot is turquoise", "Ilse keeps bees"])
    assert values(memory.recall(query="what is the quarterly tax deadline?")) == []


def test_a_filter_comes_before_the_cut(memory, beside):
    beside.remember_many({"value": f"lantern check {n}", "said": "2025-01-15"} for n in range(300))
    beside.remember("the shed has a cracked lantern", said="2025-06-15", topics=["shed"])
    for scope in ({"since": "2025-06-01", "until": "2025-07-01"}, {"topics": ["shed"]}):
        found = memory.recall("lantern", "check", top=3, **scope)
        assert values(found) == ["the shed has a cracked lantern"]


def test_age_never_buries_a_better_match(memory, beside):
    beside.remember("the cellar door key is behind the clock", said="730d")
    beside.remember_many(f"painted door {n}" for n in range(30))
    assert memory.recall("cellar", "door", "key")[0].value.startswith("the cellar door key")
