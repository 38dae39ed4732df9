"""Other systems' memories and chats."""

import json

import pytest


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def test_mcp_memory_as_a_file_or_as_read_graph_gives_it(read, samples):
    found = read(samples / "memory.jsonl")
    assert [(fact.text, fact.topics, fact.entities) for fact in found.facts] == [
        ("Ilse: keeps bees", ("person",), ("ilse",)),
        ("Ilse runs the café", ("person",), ("ilse",)),
        ("Hill Farm: place", ("place",), ("hill farm",)),
        ("Ilse works at Hill Farm", (), ("ilse", "hill farm")),
    ]
    graph = {"entities": [], "relations": []}
    for item in map(json.loads, (samples / "memory.jsonl").read_text("utf-8").splitlines()):
        graph["entities" if item.pop("type") == "entity" else "relations"].append(item)
    assert read("memory.json", graph).facts == found.facts


def test_mem0_in_each_wrapper(read, samples):
    bees, cafe = facts = read(samples / "mem0.json").facts
    assert (bees.text, bees.entities, bees.said) == (
        "ilse: Keeps bees",
        ("ilse",),
        "2025-03-01T17:00:00Z",
    )
    assert (cafe.topics, cafe.said) == (("work",), "2025-03-25T10:00:00Z")
    assert cafe.meta == {"user_id": "ilse", "run_id": "r7", "page": 3}
    memories = json.loads((samples / "mem0.json").read_bytes())["results"]
    for wrapped in (memories, {"memories": memories}, {"items": memories}):
        assert read("a.json", wrapped).facts == facts


def test_mem0_warns_of_what_it_may_have_held_back(read):
    memories = [{"id": str(n), "memory": f"hive {n}"} for n in range(21)]
    assert "top_k" in read("a.json", {"results": memories[:20]}).report.notes[0]
    assert "one page" in read("a.json", {"results": memories, "next": "page-2"}).report.notes[0]
    assert read("a.json", {"results": memories, "next": None}).report.notes == []


def test_mem0_users_share_a_graph_or_get_one_each(read):
    memories = [{"memory": "Is vegetarian", "user_id": user} for user in ("ilse", "1042")]
    shared = read("a.json", memories)
    assert shared.texts == ["ilse: Is vegetarian", "1042: Is vegetarian"]
    assert "--column graph=user_id" in shared.report.notes[0]
    assert list(read("a.json", memories, columns={"graph": ["user_id"]}).graphs) == ["ilse", "1042"]


def test_mem0_from_node(read):
    memories = [{"memory": "Ilse sails", "userId": "ilse", "createdAt": "2025-04-01T00:00:00Z"}]
    (fact,) = read("a.json", memories, columns={"graph": ["userId"]}).graphs["ilse"]
    assert (fact.text, fact.said) == ("Ilse sails", "2025-04-01T00:00:00Z")
    assert read("a.json", memories).facts == [fact]


def test_mcp_observations_may_be_objects(read):
    noted = [{"content": "leaks", "createdAt": "2025-04-01", "by": "Ilse"}, "is red"]
    barn = {"name": "Barn", "entityType": "place", "observations": noted}
    assert [(fact.text, fact.said, fact.meta) for fact in read("a.json", barn).facts] == [
        ("Barn: leaks", "2025-04-01T00:00:00Z", {"by": "Ilse"}),
        ("Barn: is red", None, None),
    ]
    assert "has no text" in read("a.json", barn | {"observations": [{"n": 1}]}).problem


@pytest.mark.parametrize("name", ["claude.json", "chatgpt.json"])
def test_conversations_may_be_wrapped(read, samples, name):
    wrapped = read("a.json", {"conversations": json.loads((samples / name).read_bytes())})
    assert wrapped.facts == read(samples / name).facts
    assert wrapped.report.left_out


def test_cursor_nests_what_was_typed(read):
    blocks = [{"type": "text", "text": "<open_files/>\n<user_query>\nOak?\n</user_query>"}]
    assert read("a.jsonl", {"role": "user", "message": {"content": blocks}}).texts == ["User: Oak?"]


def test_mem0_expiry_is_kept(read):
    days = ("2001-01-01", "2999-01-01")
    found = read("a.json", [{"id": day, "memory": day, "expiration_date": day} for day in days])
    assert [fact.expires for fact in found.facts] == ["2999-01-01T00:00:00Z"]
    assert found.report.left_out == {"that had expired": 1}


@pytest.mark.parametrize("children", [True, False])
@pytest.mark.parametrize(("current", "answer"), [("new", "Oak."), ("old", "Pine.")])
def test_chatgpt_follows_only_the_branch_on_screen(read, samples, children, current, answer):
    (conversation,) = json.loads((samples / "chatgpt.json").read_bytes())
    conversation["current_node"] = current
    for node in () if children else conversation["mapping"].values():
        del node["children"]
    found = read("conversations.json", [conversation])
    assert found.texts == ["User: Which wood for the café?", f"Assistant: {answer}"]
    question, reply = found.facts
    assert (question.said, question.topics) == ("2023-11-14T22:13:21.200000Z", ("trees",))
    assert question.thread == reply.thread
    assert question.said < reply.said


def test_chatgpt_says_when_it_has_to_choose_the_branch(read, samples):
    (conversation,) = json.loads((samples / "chatgpt.json").read_bytes())
    found = read("a.json", [conversation | {"current_node": None}])
    assert found.texts[-1] == "Assistant: Pine."
    assert "latest branch" in found.report.notes[0]


def test_chatgpt_renamed_is_the_same_thread_and_a_loop_is_refused(read, samples):
    (conversation,) = json.loads((samples / "chatgpt.json").read_bytes())
    thread = read("a.json", [conversation]).facts[0].thread
    assert read("b.json", [conversation | {"title": "Wood"}]).facts[0].thread == thread
    conversation["mapping"]["root"]["parent"] = "new"
    assert "their own parents" in read("a.json", [conversation]).problem


def test_claude_ai_without_its_thinking_or_retried_answers(read, samples):
    assert [(f.text, f.thread, f.said) for f in read(samples / "claude.json").facts] == [
        ("User: When is high water at the café?", "c-1", "2025-03-25T10:00:01Z"),
        ("Assistant: At noon.", "c-1", "2025-03-25T10:00:05Z"),
    ]
    messages = [
        {"uuid": "a", "parent_message_uuid": "0", "sender": "human", "text": "When?"},
        {"uuid": "b", "parent_message_uuid": "a", "sender": "assistant", "text": "Never"},
        {"uuid": "c", "parent_message_uuid": "a", "sender": "assistant", "text": "Noon"},
    ]
    assert read("a.json", [{"chat_messages": messages}]).texts == ["User: When?", "Assistant: Noon"]


def test_claude_code_keeps_what_was_said_under_its_project(read, samples):
    assert [
        (f.text, f.thread, f.topics, f.said) for f in read(samples / "session.jsonl").facts
    ] == [
        ("User: Use tabs in <b>café.py</b>", "s-1", ("tide",), "2026-01-05T10:00:00Z"),
        ("Assistant: Done", "s-1", ("tide",), "2026-01-05T10:00:02Z"),
    ]


def test_messages_without_times_are_known_by_their_place(read, samples):
    assert [
        (f.text, f.entities, f.place, f.said) for f in read(samples / "messages.json").facts
    ] == [
        ("Ilse: Is the café open?", ("ilse",), 0, None),
        ("Assistant: ok", (), 1, None),
        ("Assistant: ok", (), 2, None),
    ]


def test_messages_keep_their_times(read):
    first, second, third = chat("a", "b", "c")
    timed = [first | {"timestamp": 1742913000000}, second, third | {"chat_time": "25 March 2025"}]
    assert [(fact.said, fact.place) for fact in read("a.json", timed).facts] == [
        ("2025-03-25T14:30:00Z", None),
        ("2025-03-25T14:30:00.000001Z", None),
        ("2025-03-25T00:00:00Z", None),
    ]


def test_chats_that_open_alike_are_separate_threads(read):
    chats = [
        chat("Hi", "Hello!", "Which wood?", "Oak"),
        chat("Hi", "Hello!", "Which tide?", "Neap"),
    ]
    apart = [fact for one in chats for fact in read("a.json", one).facts]
    assert len({fact.thread for fact in apart}) == 2
    assert read("a.jsonl", "\n".join(json.dumps({"messages": c}) for c in chats)).facts == apart
    assert read("a.jsonl", "\n".join(map(json.dumps, chats))).facts == apart
    assert read("a.json", chats).facts == apart


def test_a_log_may_interleave_conversations(read):
    log = [m | {"session_id": name} for m, name in zip(chat("1", "2", "3"), "aba", strict=True)]
    assert [(f.thread, f.place) for f in read("a.json", log).facts] == [
        ("a", 0),
        ("b", 0),
        ("a", 1),
    ]


def test_nobody_is_asked_to_edit_a_chat(read):
    """A huge paste is split, and half an emoji is replaced."""
    found = read("a.json", chat("heron \ud83e", "雪" * 600_000))
    assert found.texts[0] == "User: heron \ufffd"
    assert "".join(text.removeprefix("Assistant: ") for text in found.texts[1:]) == "雪" * 600_000
