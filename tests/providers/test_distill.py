import asyncio
from datetime import date

import pytest
from scripted import STALL, Answer

import fraise
from fraise import FraiseError, FraiseQueryError, FraiseWarning
from fraise.providers import Claim

MESSAGE = "Ilse moved to Lyon, and she keeps bees now"
FACTS = ["Ilse lives in Lyon", "Ilse keeps bees"]


def facts(*claims):
    return {"facts": [{"topics": [], "entities": [], "replaces": None} | claim for claim in claims]}


def current(memory):
    return {hit.value for hit in memory.recall(since="9999d", top=999)}


class Distiller:
    """An extractor of the user's own, which is also quicker than a vendor's client."""

    def __init__(self, answer):
        self.answer = answer

    def extract(self, text, context):
        return []

    def distill(self, text, context, known, said):
        self.known = {hit.value: hit.id for hit in known}
        return self.answer(self.known)


def test_a_message_becomes_facts_that_supersede_what_they_contradict(llm):
    with fraise.open(":memory:", graph="people", extractor=llm.extractor()) as memory:
        old = memory.remember("Ilse lives in Ghent", said="2024-01-01", extract=False)
        llm.answers(facts({"text": FACTS[0], "replaces": old}, {"text": FACTS[1], "topics": ["X"]}))
        ids = memory.distill(MESSAGE, topics=["news"], said=date(2025, 3, 1), source="chat")
        first, second = (memory.recall(id=id)[0] for id in ids)
        assert [first.value, second.value] == FACTS
        assert (second.topics, second.source) == (["news", "x"], "chat")
        assert current(memory) == set(FACTS)
        assert memory.recall("Ilse", asof="2025-01-01")[0].replaced_by == ids[0]
    shown = llm.question()
    assert (shown["message"], shown["said"]) == (MESSAGE, "2025-03-01")
    assert [(fact["id"], fact["text"]) for fact in shown["known"]] == [(old, "Ilse lives in Ghent")]
    assert len(llm.vendor.seen) == 1


def test_an_async_client_distills_too(llm, server, request):
    async def main():
        options = {"graph": request.node.name, "extractor": llm.extractor()}
        async with fraise.AsyncFraiseClient(server.url, **options) as client:
            return [(await client.recall(id=id))[0].value for id in await client.distill(MESSAGE)]

    llm.answers(facts(*({"text": text} for text in FACTS)))
    assert asyncio.run(main()) == FACTS


FAILURES = {
    "rate limit": Answer({"error": {"message": "tiny is over its quota"}}, 429),
    "timeout": STALL,
    "empty": "",
    "cut short": '{"facts": [{"text": "Ilse li',
    "no facts": facts(),
    "wrong shape": {"facts": FACTS},
    "invented id": facts({"text": FACTS[1]}, {"text": FACTS[0], "replaces": "aaaaaaaaaa"}),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_when_the_model_fails_the_message_is_stored_as_it_is(llm, failure):
    if isinstance(FAILURES[failure], str | dict):
        llm.answers(FAILURES[failure])
    else:
        llm.vendor.script.append(FAILURES[failure])
    extractor = llm.extractor(timeout=0.1 if failure == "timeout" else 30)
    with fraise.open(":memory:", extractor=extractor) as memory:
        with pytest.warns(FraiseWarning, match="stored as it is") as caught:
            (stored,) = memory.distill(MESSAGE, topics=["news"])
        (hit,) = memory.recall(since="1d")
    assert (hit.id, hit.value, hit.topics) == (stored, MESSAGE, ["news"])
    (warning,) = (one for one in caught if one.category is FraiseWarning)
    assert warning.filename == __file__
    assert "tiny" not in str(warning.message)
    assert len(llm.vendor.seen) <= 1


NONSENSE = {
    "blank": lambda known: [Claim(FACTS[0]), Claim(" ")],
    "flood": lambda known: [Claim(f"fact {number}") for number in range(201)],
    "not claims": lambda known: FACTS,
    "not text": lambda known: [Claim("heron \ud83e")],
    "huge anchor": lambda known: [Claim(FACTS[0]), Claim(FACTS[1], topics=("a" * 2000,))],
    "another fact's text": lambda known: [Claim("Ilse sings", replaces=known["Ilse rows"])],
}


@pytest.mark.parametrize("nonsense", NONSENSE)
def test_nonsense_changes_nothing_but_to_add_the_message(nonsense):
    with fraise.open(":memory:", extractor=Distiller(NONSENSE[nonsense])) as memory:
        memory.remember_many(["Ilse sings", "Ilse rows"])
        with pytest.warns(FraiseWarning, match="stored as it is"):
            memory.distill(MESSAGE)
        assert current(memory) == {"Ilse sings", "Ilse rows", MESSAGE}


def test_a_real_id_that_the_model_was_not_shown_is_safe():
    distiller = Distiller(lambda known: [Claim(FACTS[0], replaces=safe)])
    with fraise.open(":memory:", extractor=distiller) as memory:
        safe = memory.remember("the gate code is 4412", said="2020-01-01")
        memory.remember_many(f"note {number}" for number in range(30))
        with pytest.warns(FraiseWarning, match="not shown"):
            memory.distill(MESSAGE)
        assert "the gate code is 4412" in current(memory)


def test_repeats_in_an_answer_are_harmless():
    def answer(known):
        old = known["Ilse lives in Ghent"]
        again = Claim("Ilse sings", replaces=known["Ilse sings"])
        return [*(Claim(text, replaces=old) for text in FACTS * 2), again]

    with fraise.open(":memory:", extractor=Distiller(answer)) as memory:
        sings, _ = memory.remember_many(["Ilse sings", "Ilse lives in Ghent"])
        assert memory.distill(MESSAGE)[2:] == [sings]
        assert current(memory) == {*FACTS, "Ilse sings"}


def test_the_model_is_shown_only_what_the_message_could_supersede():
    distiller = Distiller(lambda known: [Claim(FACTS[0])])
    with fraise.open(":memory:", extractor=distiller) as memory:
        early = {"said": "2020-01-01"}
        memory.remember("Ilse lives in Ghent", **early)
        memory.remember("Ilse lives abroad", graph="other", **early)
        memory.remember("Ilse: hello", thread="chat", **early)
        memory.remember("Ilse wrote at length. " * 100, **early)
        memory.remember("Ilse sails", replaces=memory.remember("Ilse rows", **early))
        memory.remember_many({"value": f"note {n}", "said": "2021-01-01"} for n in range(30))
        memory.distill("Weather. " * 3000 + MESSAGE, said="2022-01-01")
    assert [text for text in distiller.known if "Ilse" in text] == ["Ilse lives in Ghent"]


def test_wrong_arguments_are_refused_before_the_model_is_asked(llm):
    with fraise.open(":memory:", extractor=llm.extractor()) as memory:
        for message, arguments in [(" ", {}), (MESSAGE, {"topics": "a"}), (MESSAGE, {"said": 3})]:
            with pytest.raises(FraiseQueryError):
                memory.distill(message, **arguments)
    assert not llm.vendor.seen


def test_distill_needs_an_extractor_that_can(memory):
    with pytest.raises(FraiseError, match="OpenAIExtractor"):
        memory.distill(MESSAGE)
