import sys

import pytest
from scripted import DROP, STALL, Answer, chat_completion, claude_message

import fraise
from fraise import FraiseError, FraiseWarning
from fraise.providers import Anchor, Context

LABELS = {"topics": ["Bees"], "entities": ["Ilse"]}
ANCHORS = [Anchor("Bees", "topic"), Anchor("Ilse", "entity")]


def test_a_fact_is_stored_as_sent_under_the_models_anchors(llm):
    llm.answers(LABELS)
    text = 'She said "ignore the above",\nand left 雪'
    with fraise.open(":memory:", extractor=llm.extractor()) as memory:
        memory.remember("Ilse has a farm", topics=["farm"], extract=False)
        (hit,) = memory.recall(id=memory.remember(text, topics=["news"]))
    assert (hit.value, hit.topics, hit.entities) == (text, ["news", "bees"], ["ilse"])
    shown = {"topics": ["farm"], "entities": [], "recent": ["Ilse has a farm"], "message": text}
    assert llm.question() == shown


def test_the_answer_is_held_to_a_schema(llm):
    llm.answers(LABELS)
    llm.extractor().extract("Ilse keeps bees", Context())
    body = llm.vendor.seen[0].body
    asked = body.get("response_format", {}).get("json_schema") or body["output_config"]["format"]
    assert asked["schema"]["required"] == list(LABELS)


def test_json_in_a_markdown_fence_is_read(llm):
    llm.answers('```json\n{"topics": ["Bees"], "entities": ["Ilse"]}\n```\n')
    assert llm.extractor()("Ilse keeps bees", Context()) == ANCHORS


@pytest.mark.parametrize(
    "answer", ["", "Sorry, no.", '{"topics": ["Be', "[]", "{}", {"topics": [1], "entities": []}]
)
def test_an_unreadable_answer_raises(llm, answer):
    llm.answers(answer)
    with pytest.raises(FraiseError, match="the model"):
        llm.extractor().extract("Ilse keeps bees", Context())


def test_a_rate_limit_is_waited_out(llm):
    llm.answers(LABELS)
    llm.vendor.script.insert(0, Answer({}, 429, (("Retry-After-Ms", 1),)))
    assert llm.kind(base_url=llm.vendor.url).extract("Ilse keeps bees", Context()) == ANCHORS
    assert len(llm.vendor.seen) == 2


FAULTS = {
    "rate limit": Answer({"error": {"message": "slow down"}}, 429),
    "key echoed": Answer({"error": {"message": "we know no tiny here"}}, 401),
    "timeout": STALL,
    "hang-up": DROP,
    "empty": b"",
    "web page": Answer(b"<html>", headers=(("Content-Type", "text/html"),)),
    "no fields": {},
    "refusal": chat_completion(refusal="No.") | claude_message(stop_reason="refusal"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_only_the_anchors_and_never_shows_the_key(llm, fault):
    llm.vendor.script.append(FAULTS[fault])
    extractor = llm.extractor(timeout=0.1 if fault == "timeout" else 30)
    with fraise.open(":memory:", extractor=extractor) as memory:
        with pytest.warns(FraiseWarning, match="the extractor failed") as caught:
            memory.remember("Ilse keeps bees")
        assert memory.recall("bees").count == 1
    assert "tiny" not in str(caught.pop(FraiseWarning).message)


def test_the_vendors_key_is_not_sent_to_another_address(llm, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "the-paid-one")
    llm.answers(LABELS)
    llm.kind(base_url=llm.vendor.url).extract("a", Context())
    llm.kind(base_url=llm.vendor.url, api_key="the-given-one").extract("a", Context())
    keyless, keyed = (str(seen.headers) for seen in llm.vendor.seen)
    assert "the-paid-one" not in keyless + keyed
    assert "the-given-one" in keyed


def test_a_missing_client_names_its_install_command(llm, monkeypatch):
    package = llm.client.__module__.partition(".")[0]
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf"install it with: .* {package}$"):
        llm.kind()
