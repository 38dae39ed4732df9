"""A memory's embedder and extractor, as plain functions. Neither can cost a fact."""

import warnings

import numpy as np
import pytest

import fraise
from fraise import FraiseError, FraiseWarning
from fraise.providers import Anchor, Context


def raising(message):
    def provider(*arguments):
        raise RuntimeError(message)

    return provider


def returning(value):
    return lambda *arguments: value


FAILURES = [
    {"embedder": raising("down")},
    *({"embedder": returning(bad)} for bad in (None, [], "text", [float("nan")], [[1.0]])),
    {"extractor": raising("down")},
    *({"extractor": returning(bad)} for bad in (None, ["word"], [Anchor("a", "colour")])),
    {"extractor": returning([Anchor("a" * 2000, "topic")])},
]


@pytest.mark.parametrize("provider", FAILURES)
def test_a_failing_provider_warns_and_the_fact_is_stored(provider):
    with fraise.open(":memory:", **provider) as memory:
        with pytest.warns(FraiseWarning, match=f"the {next(iter(provider))} failed"):
            stored = memory.remember("Ilse keeps bees", topics=["farm"])
        (hit,) = memory.recall("bees", embed=False)
        assert (hit.id, hit.topics) == (stored, ["farm"])


def test_the_fact_is_stored_even_where_warnings_are_errors():
    with fraise.open(":memory:", embedder=raising("down"), extractor=raising("down")) as memory:
        with warnings.catch_warnings(action="error"):
            for store in (lambda: memory.remember("a"), lambda: memory.remember_many(["b"])):
                with pytest.raises(FraiseWarning):
                    store()
        assert memory.describe().facts == 2


def test_a_recall_goes_on_by_text_when_the_embedder_fails():
    with fraise.open(":memory:", embedder=raising("down")) as memory:
        memory.remember("Ilse keeps bees", embed=False)
        with pytest.warns(FraiseWarning, match="RuntimeError: down"):
            assert memory.recall("bees").count == 1


@pytest.mark.parametrize(
    "message",
    [
        "Incorrect API key provided: sk-proj-SECRET",
        "Illegal header value b'Bearer SECRET\\n'",
        "GET https://example.test/embed?key=SECRET&x=1",
        "https://me:SECRET@example.test/ is down",
        "{'x-api-key': 'SECRET'}",
        "hf_SECRET has expired",
        "no such account: 0123456789abcdefSECRET0123456789abcdef",
    ],
)
def test_a_warning_hides_what_looks_like_a_key(message):
    with (
        fraise.open(":memory:", embedder=raising(message), extractor=raising(message)) as memory,
        pytest.warns(FraiseWarning, match="hidden") as caught,
    ):
        memory.remember("Ilse keeps bees")
    assert not any("SECRET" in str(warning.message) for warning in caught)


def test_the_embedder_is_used_unless_the_call_says_otherwise():
    read = []

    def embedder(text):
        read.append(text)
        return np.array([1, 0], np.float32)

    with fraise.open(":memory:", embedder=embedder) as memory:
        memory.remember("embedded")
        memory.remember_many([{"value": "given", "vector": [0, 1]}, {"value": "x", "embed": False}])
        assert memory.recall("unrelated", "words")[0].value == "embedded"
        memory.recall("keyword", query="a question")
        memory.recall(since="1d")
        assert read == ["embedded", "unrelated words", "a question"]
        assert memory.stats()[0].vectors == 2


@pytest.mark.parametrize("forced", ["embed", "extract"])
def test_forcing_a_provider_that_is_not_there_is_an_error(memory, forced):
    with pytest.raises(FraiseError, match=f"{forced}=True needs"):
        memory.remember("a hen", **{forced: True})


def test_an_extractor_sees_its_own_graph_as_it_now_is():
    shown = []

    def extractor(text, context):
        shown.append(context)
        return [Anchor(text.split()[0], "entity")]

    with fraise.open(":memory:", extractor=extractor) as memory:
        memory.remember("elsewhere entirely", graph="other")
        memory.forget(id=memory.remember("erased at once"))
        memory.remember("ilse keeps bees", topics=["farm"])
        memory.remember_many(["noor fishes", "she sails"])
        assert memory.recall("bees")[0].entities == ["ilse"]
    held = (Anchor("farm", "topic"), Anchor("ilse", "entity"))
    assert shown == [
        *[Context()] * 3,
        Context(("ilse keeps bees",), held),
        Context(("ilse keeps bees", "noor fishes"), (*held, Anchor("noor", "entity"))),
    ]
