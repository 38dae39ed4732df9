"""A brief with no question tells who the person is."""

import pytest

import fraise

GREETING, PARTING = (
    ["Hi there!", "Hello! How can I help?"],
    ["Thanks, I appreciate it. Bye!", "Bye!"],
)


def chat(memory, day, *said, small_talk=True):
    texts = [
        text for one in said for text in (one, "I am your assistant, and I love to help 24/7.")
    ]
    texts = [*GREETING, *texts, *PARTING] if small_talk else texts
    when = f"2026-03-{day:02}T09:00:00Z"
    messages = [
        {"role": ("user", "assistant")[at % 2], "content": text, "timestamp": when}
        for at, text in enumerate(texts)
    ]
    memory.add(messages, thread=f"day-{day}")


def theirs(brief):
    return [hit.value[6:] for hit in brief.hits if hit.value.startswith("User: ")]


def test_three_short_chats_give_pins_keys_and_statements_but_no_small_talk(memory):
    told = ["I'm vegetarian.", "I'm a dental assistant in Lyon, can you deliver there?"]
    chat(memory, 1, told[0], "How do I reset my password?")
    chat(memory, 2, told[1], "Okay, I see.")
    chat(memory, 3, "Where is order 4411?")
    memory.remember("has a blue van", topics=["van"])
    memory.remember("on the Basic plan", key="plan")
    memory.remember("on the Pro plan", key="plan")
    memory.remember("write in plain English", pin=True)
    brief = memory.brief()
    assert [hit.value for hit in brief.hits[:2]] == ["write in plain English", "on the Pro plan"]
    assert theirs(brief) == [*told, "Where is order 4411?"]
    assert (brief.count, brief.truncated) == (7, False)
    assert theirs(memory.brief(until="2026-03-02", since="2026-03-01"))[0] == told[0]
    narrowed = memory.brief(topics=["van"])
    assert [hit.value for hit in narrowed.hits] == ["write in plain English", "has a blue van"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I really love the films of Agnes Varda, all 24 of them.", "Varda bores me now."),
        ("I prefer to be contacted by email.", "Don't email me anymore, call instead."),
        (
            "I gave up steampunk and I love cyberpunk: striking, edgy, neon, vivid, stylish.",
            "I used to read cyberpunk.",
        ),
        (
            "I'm on the Basic plan and I run a bakery in Ghent with 4 staff.",
            "I upgraded to the Pro plan yesterday",
        ),
        ("My favourite colour is blue.", "My favourite colour is green."),
        ("Ich trinke am liebsten Kaffee.", "Ich trinke keinen Kaffee mehr, nur Tee."),
        ("我最喜欢喝咖啡。", "我现在不喝咖啡了。"),
    ],
)
def test_a_changed_preference_is_never_told_alone(memory, old, new):
    chat(memory, 9, new)
    chat(memory, 1, old, "I keep bees.")
    chat(memory, 10, "I need a ramp for my wheelchair.")
    for budget in range(30, 200, 10):
        told = theirs(memory.brief(budget=budget))
        assert new in told or not any(text.startswith(old[:9]) for text in told), budget
    by_text = {hit.value[6:]: hit for hit in memory.brief().hits}
    assert (by_text[old].newer, by_text["I keep bees."].newer) == (by_text[new].id, None)
    assert new not in theirs(memory.brief(until="2026-03-05"))


@pytest.mark.parametrize(
    "text",
    [
        "Soy alérgica a los frutos secos.",
        "Asun Helsingissä kahden kissan kanssa.",
        "東京に住んでいて、猫を飼っています。",
        "ฉันอาศัยอยู่ที่เชียงใหม่",
        "Я живу в Казани.",
    ],
)
def test_other_languages_are_told_too(memory, text):
    chat(memory, 1, text)
    chat(memory, 2, "I keep bees.")
    assert theirs(memory.brief()) == [text, "I keep bees."]


def test_a_statement_is_found_under_a_long_history(memory):
    told = "I love hiking with my two dogs, and I hate flying."
    chat(memory, 1, told)
    for day in range(2, 22):
        asked = [f"What is the weather like in region {day} sector {n}?" for n in range(25)]
        chat(memory, day, *asked, "That explanation covers the forecast nicely.")
    assert told in theirs(memory.brief(budget=200))


def test_a_coding_agents_turns_are_not_a_persons_statements(memory):
    memory.remember("User: I love tabs in my Go files", thread="s", source="codex")
    assert "What they have said" not in memory.brief().text


@pytest.mark.parametrize("way", ["python", "http"])
def test_no_question_is_an_error(way, db, request):
    url = way == "http" and request.getfixturevalue("server").url
    with fraise.FraiseClient(url, graph="asks") if url else fraise.open(db) as memory:
        memory.remember_many(["Ilse keeps bees", "the van is blue", "the kettle is on loan"])
        start = memory.brief().text
        for question in ("", " \n", "Who is it?", "???", "\ud83d"):
            assert memory.brief(question).text == start
        for words in ("''", "' '", "who is it"):
            assert memory.query(f"brief {words}")["results"]["text"] == start

        def found(hits):
            return sorted(hit["value"] if isinstance(hit, dict) else hit.value for hit in hits)

        both = ["Ilse keeps bees", "the van is blue"]
        assert found(memory.brief(f"bees {'lorem ' * 700_000}van").hits) == both
        for words in (f"'bees {'lorem ' * 9000}van'", f"bees {'lorem ' * 2000}van"):
            assert found(memory.query(f"brief {words}")["results"]["hits"]) == both
