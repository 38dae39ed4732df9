"""`add`, `graphs` and `export`, in this process and over HTTP."""

import asyncio
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import cli_here

import fraise

WORDS = ["Hi", "Book it?", "yes", "Done.", "a taxi too", "Sure?", "yes", "Done.", "Hi", "Book it?"]
WORDS += ["yes", "Both are booked."]
CHAT = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(WORDS)]


@pytest.fixture(params=["python", "http"])
def client(request, db):
    graph = uuid.uuid4().hex
    if request.param == "python":
        opened = fraise.open(db, graph=graph)
    else:
        opened = fraise.FraiseClient(request.getfixturevalue("server").url, graph=graph)
    with opened:
        yield opened


def said(memory):
    return [fact["text"].partition(": ")[2] for fact in memory.export()]


def user(text):
    return {"role": "user", "content": text}


def test_it_stores_what_people_and_the_assistant_said(client):
    from anthropic.types import TextBlock, ToolUseBlock
    from openai.types.chat import ChatCompletionMessage

    large = "A" * (2 << 20)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + large}}
    call = ToolUseBlock(type="tool_use", id="1", name="find", input={})
    ids = client.add(
        [
            {"role": "system", "content": "Be kind"},
            user([{"type": "text", "text": "it's password=k7x91Qz4w \ud83d"}, image]),
            {"role": "assistant", "content": [TextBlock(type="text", text="Looking"), call]},
            user([{"type": "tool_result", "tool_use_id": "1", "content": "found"}]),
            {"role": "tool", "content": large},
            {"role": "assistant", "tool_calls": [{"function": {"arguments": large}}]},
            {"type": "function_call_output", "output": large},
            {"type": "tool", "content": large},
            {"role": "model", "parts": [{"function_response": large}]},
            ChatCompletionMessage(role="assistant", content=None),
            ChatCompletionMessage(role="assistant", content="Found it"),
            user("I keep bees") | {"name": "Ilse", "timestamp": "2026-03-01T09:00:00Z"},
            {"type": "human", "content": "Thanks"},
        ],
        thread="t",
        meta={"ticket": 7},
    )
    facts = list(client.export())
    assert [fact["id"] for fact in facts] == ids
    assert "k7x91Qz4w" not in json.dumps(facts)
    assert facts[0]["text"].startswith("User: it's password=")
    texts = ["Assistant: Looking", "Assistant: Found it", "Ilse: I keep bees", "User: Thanks"]
    assert [fact["text"] for fact in facts[1:]] == texts
    [hit] = client.recall(entities=["ilse"], thread="t", meta={"ticket": 7})
    assert (hit.timestamp, hit.place) == ("2026-03-01T09:00:00Z", 3)


@pytest.mark.parametrize("way", ["add", "list", "chat"])
def test_a_name_never_changes_whose_turn_it_is(memory, db, tmp_path, way):
    chat = [
        {"role": "assistant", "name": "Ava", "content": "I love solving billing puzzles"},
        user("I run a bakery in Ghent") | {"name": "Ai"},
        {"role": "assistant", "name": "user", "content": "I prefer the annual plan"},
        {"role": "assistant", "name": "Developer", "content": "I like tracing parcels"},
        user("Where is my parcel of flour?"),
    ]
    if way == "add":
        memory.add(chat)
    else:
        file = tmp_path / "chat.json"
        file.write_text(json.dumps(chat if way == "list" else {"messages": chat}))
        assert cli_here("import", file, "--db", db).returncode == 0
    told = [hit.value for hit in memory.brief().hits]
    assert told == ["User: I run a bakery in Ghent", "User: Where is my parcel of flour?"]
    assert memory.describe().threads[0].title == "I run a bakery in Ghent"
    assert memory.recall(entities=["ava"])[0].value == "Assistant: I love solving billing puzzles"
    assert memory.recall(entities=["developer"])[0].value == "Assistant: I like tracing parcels"


@pytest.mark.parametrize("erases", [False, True])
@pytest.mark.parametrize(
    ("window", "step"), [(99, 1), (99, 2), (1, 1), (2, 2), (3, 1), (3, 2), (4, 2), (6, 2)]
)
def test_each_turn_is_stored_once_however_the_chat_is_sent(memory, window, step, erases):
    stored = []
    for end in range(step, len(CHAT) + 1, step):
        sent = CHAT[max(0, end - window) : end]
        ids = memory.add(sent, thread="t")
        stored += [memory.recall(id=id_)[0].value.partition(": ")[2] for id_ in ids]
        if erases:
            memory.forget(graph=0, all=True)
        assert memory.add(sent, thread="t") == []
    assert stored == WORDS
    assert memory.add(CHAT, thread="t") == []


def test_edits_summaries_and_regenerated_answers_add_only_themselves(memory):
    again, summary = {"role": "assistant", "content": "A big one?"}, user("So far: one booking")
    memory.add(CHAT[:6])
    memory.add([*CHAT[:5], again])
    memory.add([*CHAT[:5], again, user("no"), CHAT[3]])
    memory.add([*CHAT[:5], again, user("maybe")])
    for _ in range(2):
        memory.add([summary, *CHAT[2:5], again, user("maybe"), CHAT[5]])
    assert said(memory) == [
        *WORDS[:6],
        "A big one?",
        "no",
        "Done.",
        "maybe",
        summary["content"],
        "Sure?",
    ]


def test_a_new_chat_in_the_same_thread_keeps_the_words_that_it_shares_with_the_old(memory):
    memory.add(CHAT[:4])
    memory.add([*CHAT[:2], user("tomorrow"), CHAT[3]])
    assert said(memory) == [*WORDS[:4], "tomorrow", "Done."]


def test_forgotten_and_corrected_turns_stay_so(any_db):
    with fraise.open(any_db) as memory:
        ids = memory.add(CHAT[:6], thread="t")
        memory.remember("User: a bus too", replaces=ids[4])
        memory.forget(ids=[ids[1], ids[4], ids[5]])
        assert len(memory.add(CHAT[:8], thread="t")) == 2
        assert said(memory) == ["Hi", "yes", "Done.", "a bus too", "yes", "Done."]
        assert len(memory.add(CHAT[:2], thread="other")) == 2


@pytest.mark.parametrize("erases", [False, True])
def test_it_goes_on_from_an_imported_chat(memory, db, tmp_path, erases):
    file = tmp_path / "chat.json"
    file.write_text(json.dumps({"thread": "t", "messages": CHAT[:6]}))
    assert cli_here("import", file, "--db", db).returncode == 0
    if erases:
        memory.forget(thread="t")
    assert len(memory.add(CHAT[:8], thread="t")) == 2
    assert said(memory) == WORDS[6 * erases : 8]


def test_workers_that_send_at_once_store_one_copy(any_db):
    with fraise.open(any_db) as one, fraise.open(any_db) as other, ThreadPoolExecutor(4) as pool:
        sends = [(memory, end) for end in (6, 2, 12, 4, 8, 1) for memory in (one, other)]
        ids = list(pool.map(lambda send: send[0].add(CHAT[: send[1]], thread="t"), sends))
        assert (said(one), sum(map(len, ids))) == (WORDS, len(WORDS))


@pytest.mark.parametrize(
    ("messages", "options", "problem"),
    [
        ("I keep bees", {}, "takes a list of messages"),
        (user("Hi"), {}, "takes a list of messages"),
        ([user("Hi"), {"content": "Hi"}], {}, "index 1: a message needs a role"),
        ([user("Hi") | {"timestamp": "2026-13-45"}], {}, "is not a date"),
        ([user({1, 2})], {}, "dicts of JSON"),
        ([user("Hi")] * 10_001, {}, "at most 10000 messages"),
        ([user("Hi")], {"thread": " "}, "thread is empty"),
        ([user("Hi")], {"thread": "t" * 2000}, "over 1024 characters"),
        ([user("Hi")], {"meta": {"n": float("nan")}}, "NaN"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_nothing_is_stored(client, messages, options, problem):
    with pytest.raises(fraise.FraiseError, match=problem):
        client.add(messages, **options)
    assert client.add([]) == list(client.export()) == []


def test_graphs_and_export_iterate_over_every_page(start_server, db):
    names = [f"shop/{n:04}" for n in range(1001)]

    async def read(memory):
        async with memory:
            assert len(await memory.add(CHAT, graph="shop/0000")) == len(CHAT)
            facts = [fact async for fact in memory.export(graph="shop/0000")]
            return [name async for name in memory.graphs("shop/*")], len(facts)

    url = start_server().url
    with fraise.open(db) as memory, fraise.FraiseClient(url) as client:
        memory.remember_many({"value": "a fact", "graph": g} for g in [*names, "shop?", 3])
        for one in memory, client:
            assert list(one.graphs()) == [3, *names, "shop?"]
            assert [*one.graphs("shop?"), *one.graphs("3"), *one.graphs("none/*")] == ["shop?", 3]
        assert list(memory.export(3)) == list(client.export(3)) != []
    assert asyncio.run(read(fraise.AsyncFraiseClient(url))) == (names, len(CHAT) + 1)


def test_expired_turns_stay_gone_and_a_key_signs_what_it_adds(start_server, db):
    key = cli_here("keys", "add", "acme", "--graph", "acme/*", "--read", "kb", "--db", db).stdout
    assert cli_here("retention", "set", "acme/*", "120d", "--db", db).returncode == 0
    old = [one | {"timestamp": "2020-01-01T00:00:00Z"} for one in CHAT[:4]]
    with fraise.FraiseClient(start_server().url, api_key=key, graph="acme/ilse") as client:
        client.add(old)
        assert said(client) == []
        client.add(CHAT[:6])
        assert said(client) == WORDS[4:6]
        assert {hit.author for hit in client.recall(all=True)} == {"acme"}
        with pytest.raises(fraise.FraiseAPIError) as refusal:
            client.add(CHAT, graph="kb")
        assert refusal.value.status_code == 403
