import base64
import struct

import pytest
from scripted import STALL, Answer

import fraise
from fraise import FraiseWarning
from fraise.providers.huggingface import HuggingFaceEmbedder
from fraise.providers.openai import OpenAIEmbedder


def vector(text):
    return [float(text.split()[0]), 1.0]


def texts_of(seen):
    sent = seen.body.get("input") or seen.body["inputs"]
    return [sent] if isinstance(sent, str) else sent


def vectors(seen):
    """Either vendor's reply. OpenAI's comes shuffled, as its `index` allows."""
    if "inputs" in seen.body:
        sent = seen.body["inputs"]
        return vector(sent) if isinstance(sent, str) else list(map(vector, sent))
    data = [{"index": at, "embedding": vector(text)} for at, text in enumerate(texts_of(seen))]
    if seen.body.get("encoding_format") == "base64":
        for item in data:
            item["embedding"] = base64.b64encode(struct.pack("<2f", *item["embedding"])).decode()
    return {"object": "list", "model": "m", "data": data[::-1]}


def numbered(count, padding=""):
    return [f"{number} {padding}" for number in range(count)]


def sizes(vendor):
    return [len(texts_of(seen)) for seen in vendor.seen]


@pytest.fixture(params=["openai", "huggingface"])
def embedder(request, vendor, monkeypatch):
    """Makes an embedder on the vendor's real client, which tries each request once."""
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")

    def make(timeout=30, **options):
        if request.param == "openai":
            from openai import OpenAI

            client = OpenAI(api_key="tiny", base_url=vendor.url, timeout=timeout, max_retries=0)
            return OpenAIEmbedder(client=client, **options)
        from huggingface_hub import InferenceClient

        client = InferenceClient(api_key="tiny", timeout=timeout)
        return HuggingFaceEmbedder(vendor.url, client=client, **options)

    vendor.script.append(vectors)
    return make


def test_one_text_gives_one_vector(embedder, vendor):
    assert embedder(dimensions=2)("7 hens") == [7.0, 1.0]
    assert vendor.seen[0].body["dimensions"] == 2


def test_openai_is_sent_no_more_texts_or_tokens_than_it_takes(vendor):
    vendor.script.append(vectors)
    embedder = OpenAIEmbedder(base_url=vendor.url)
    assert embedder.embed_many(numbered(2050)) == list(map(vector, numbered(2050)))
    assert len(embedder.embed_many(numbered(50, "雪" * 2500))) == 50
    assert embedder.embed_many([]) == []
    assert sizes(vendor) == [2048, 2, 39, 11]


def test_hugging_face_is_sent_32_texts_at_a_time(vendor):
    vendor.script.append(vectors)
    embedder = HuggingFaceEmbedder(vendor.url, api_key="tiny", normalize=True)
    assert embedder.embed_many(numbered(70)) == list(map(vector, numbered(70)))
    assert (sizes(vendor), vendor.seen[0].body["normalize"]) == ([32, 32, 6], True)


def test_hugging_face_takes_a_batch_of_one_but_not_a_vector_per_token(vendor):
    vendor.script += [[[1, 2]], [[1, 2], [3, 4]], [[[1, 2], [3, 4]]]]
    embedder = HuggingFaceEmbedder(vendor.url, api_key="tiny")
    assert embedder.embed("a hen") == [1, 2]
    for _ in range(2):
        with pytest.raises(ValueError, match="sentence embedding model"):
            embedder.embed("a hen")


def test_remember_many_embeds_in_one_request(embedder, vendor):
    with fraise.open(":memory:", embedder=embedder()) as memory:
        ids = memory.remember_many([*numbered(20), {"value": "99 left out", "embed": False}])
        assert sizes(vendor) == [20]
        assert memory.recall(vector=[13, 1], top=1)[0].id == ids[13]


def test_a_refused_batch_is_split_until_only_the_bad_text_lacks_a_vector(embedder, vendor):
    def fussy(seen):
        if len(texts_of(seen)) > 4:
            return Answer({"error": "too many"}, 413)
        return Answer({"error": "too long"}, 400) if "5 " in texts_of(seen) else vectors(seen)

    vendor.script[:] = [fussy]
    with fraise.open(":memory:", embedder=embedder()) as memory:
        with pytest.warns(FraiseWarning, match="1 of 12 facts go without a vector"):
            memory.remember_many(numbered(12))
        assert (memory.describe().facts, memory.stats()[0].vectors) == (12, 11)


def test_openai_waits_out_a_rate_limit(vendor):
    vendor.script += [Answer({}, 429, (("Retry-After-Ms", 1),)), vectors]
    assert OpenAIEmbedder(base_url=vendor.url).embed("7 hens") == [7.0, 1.0]


FAULTS = {
    "rate limit": Answer({"error": "slow down"}, 429),
    "key echoed": Answer({"error": "we know no tiny here"}, 401),
    "timeout": STALL,
    "empty": b"",
    "not JSON": b"<html>",
    "no vectors": {"data": []},
    "too few": lambda seen: vectors(seen._replace(body={k: ["1"] for k in seen.body})),
    "not numbers": lambda seen: (
        [["a"]] * 3 if "inputs" in seen.body else {"data": [{"index": 0, "embedding": [None]}] * 3}
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_only_the_vectors_and_one_request(embedder, vendor, fault):
    vendor.script[:] = [FAULTS[fault]]
    with fraise.open(":memory:", embedder=embedder(0.1 if fault == "timeout" else 30)) as memory:
        with pytest.warns(FraiseWarning, match="3 of 3 facts go without a vector") as caught:
            memory.remember_many(numbered(3))
        assert (memory.describe().facts, memory.stats()[0].vectors) == (3, 0)
    assert len(vendor.seen) <= 1
    assert "tiny" not in str(caught.pop(FraiseWarning).message)
