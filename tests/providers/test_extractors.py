import json
import sys

import pytest
from scripted import DROP, STALL, Answer, chat_completion, claude_message

import fraise
from fraise import FraiseError, FraiseWarning
from fraise.providers import Anchor, Context
from fraise.providers.openai import OpenAIEmbedder, OpenAIExtractor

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


def stopped(reason, text, **message):
    """A reply that either vendor's client can read."""
    reply = chat_completion(text, **message)
    reply["choices"][0]["finish_reason"] = reason
    return reply | claude_message({"type": "text", "text": text}, stop_reason=reason)


@pytest.mark.parametrize("text", ["", '{"topics": ["Ilse keeps', json.dumps(LABELS)])
@pytest.mark.parametrize(
    ("llm", "reason", "words"),
    [
        ("openai", "length", "cut off at its length limit; send a shorter"),
        ("openai", "content_filter", "content filter withheld the answer; reword"),
        ("anthropic", "max_tokens", "cut off at its length limit; send a shorter"),
        ("anthropic", "model_context_window_exceeded", "context window is full; send a shorter"),
        ("anthropic", "refusal", "refused this message; reword"),
        ("anthropic", "schema_enforcement_failed", "to the schema; try again"),
    ],
    indirect=["llm"],
)
def test_a_bad_ending_is_reported_as_what_it_is(llm, reason, words, text):
    llm.vendor.script.append(stopped(reason, text))
    with fraise.open(":memory:", extractor=llm.extractor()) as memory:
        for write in (memory.remember, memory.distill):
            with pytest.warns(FraiseWarning, match=words) as caught:
                write("Ilse keeps bees")
            assert "Ilse" not in str(caught.pop(FraiseWarning).message)
        assert [(hit.value, hit.topics) for hit in memory.recall("bees")] == [
            ("Ilse keeps bees", [])
        ]


def test_openais_refusal_is_reported_without_its_words(vendor):
    vendor.script.append(chat_completion(refusal="I will not say that Ilse keeps bees."))
    with pytest.raises(FraiseError, match="refused this message; reword") as caught:
        OpenAIExtractor(base_url=vendor.url).extract("Ilse keeps bees", Context())
    assert "Ilse" not in str(caught.value)


def test_a_filtered_choice_needs_no_message(vendor):
    vendor.script.append({"choices": [{"finish_reason": "content_filter"}]})
    with pytest.raises(FraiseError, match="content filter"):
        OpenAIExtractor(base_url=vendor.url).extract("Ilse keeps bees", Context())


@pytest.mark.parametrize("reason", [None, "eos"])
def test_a_local_servers_own_ending_is_no_fault(llm, reason):
    llm.vendor.script.append(stopped(reason, json.dumps(LABELS)))
    assert llm.extractor().extract("Ilse keeps bees", Context()) == ANCHORS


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


@pytest.fixture
def account(monkeypatch):
    """An environment set up for both vendors."""
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
        monkeypatch.setenv(f"OPENAI_{name}", "the-paid-one")
    for name in ("API_KEY", "AUTH_TOKEN", "ORGANIZATION_ID", "WEBHOOK_SIGNING_KEY"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "the-paid-one")
    headers = [f"{name}: the-paid-one" for name in ("X-Gateway", "authorization", "X-Api-Key")]
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "\n".join(headers))


def test_the_environment_serves_the_address_that_it_names(llm, account, monkeypatch):
    for name in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
        monkeypatch.setenv(name, llm.vendor.url)
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN")
    llm.answers(LABELS)
    llm.kind().extract("a", Context())
    assert llm.vendor.seen[0].headers["X-Gateway"] == "the-paid-one"


def test_an_embedder_sends_nothing_of_the_account_to_another_address(vendor, account):
    vendor.script.append({"data": [{"index": 0, "embedding": [1.0]}]})
    assert OpenAIEmbedder(base_url=vendor.url).embed("a") == [1.0]
    assert "the-paid-one" not in str(vendor.seen[0].headers)


def test_nothing_of_the_account_is_sent_to_another_address(llm, account):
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
