"""Each part of the ranking does its job, with the built-in model and without."""

from datetime import date, datetime, timedelta

import pytest

import fraise


@pytest.fixture(params=["text", "model"])
def memory(request):
    model = request.getfixturevalue("model") if request.param == "model" else "none"
    with fraise.open(":memory:", model=model) as opened:
        yield opened


def values(hits):
    return [hit.value for hit in hits]


def parts(hit):
    return {part.source: part.score for part in hit.contributions}


def converse(memory, thread, *turns):
    memory.remember_many({"value": turn, "thread": thread} for turn in turns)


def test_the_answer_beside_a_matching_question_is_found(memory):
    converse(
        memory, "a", "Good morning", "What is your tortoise called?", "Bartholomew, after my uncle"
    )
    converse(memory, "b", "The invoice is late", "I will chase it")
    found = values(memory.recall(query="what is the tortoise called?"))
    assert "Bartholomew, after my uncle" in found[:2]
    assert "I will chase it" not in found


def test_a_keyword_puts_its_own_turn_before_its_neighbours(memory):
    before = "We spent the whole long weekend clearing out the garage and sorting old boxes"
    converse(memory, "a", before, "Found a theremin.", before + " again")
    assert values(memory.recall("theremin"))[0] == "Found a theremin."


def test_plain_facts_never_lend_to_each_other(memory):
    memory.remember_many(["What is your tortoise called?", "The invoice is late"])
    assert values(memory.recall("tortoise")) == ["What is your tortoise called?"]


def test_a_plain_fact_holds_its_own_beside_turns(memory):
    converse(memory, "a", "The staging server was slow", "Was the database to blame?", "Perhaps")
    memory.remember("The staging database password is kept in the vault")
    found = values(memory.recall(query="where is the staging database password?"))
    assert found[0] == "The staging database password is kept in the vault"


def test_one_thread_does_not_fill_the_list(memory):
    converse(memory, "long", *[f"the kiln firing number {n} went well" for n in range(12)])
    converse(memory, "short", "the kiln firing went well")
    hits = memory.explain("kiln", "firing", top=3)
    assert {hit.thread for hit in hits} == {"long", "short"}
    assert parts(hits[2])["spread"] < 0


def test_a_named_entity_lifts_its_facts(memory):
    memory.remember("renewal falls in spring", entities=["Hill Farm"])
    memory.remember("renewal falls in autumn", entities=["Low Mill"])
    memory.remember("the gate squeaks", entities=["Hill Farm"])
    hits = memory.explain(query="Hill Farm's renewal")
    assert values(hits)[0] == "renewal falls in spring"
    assert parts(hits[0])["entity"] > 0


def test_a_named_time_reaches_past_a_crowd_of_like_matches(memory):
    memory.remember("replaced the pump at site zero", said=date(2024, 3, 12))
    memory.remember_many(f"replaced the pump at site {n}" for n in range(100))
    hit = memory.explain(query="which pump was replaced in March 2024?")[0]
    assert hit.value == "replaced the pump at site zero"
    assert parts(hit)["time"] > 0


def test_asking_when_prefers_a_fact_that_tells(memory):
    memory.remember_many(["the roof was mended on Tuesday", "the roof was mended with slate"])
    hit = memory.explain(query="when was the roof mended?")[0]
    assert hit.value.endswith("Tuesday")
    assert parts(hit)["when"] > 0


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_short_list_is_the_head_of_a_long_one_and_the_parts_sum(memory, depth):
    memory.remember_many(
        {"value": f"lantern {'oil ' * (n % 4)}note {n}", "topics": [f"t{n % 7}"]}
        | ({"thread": f"talk{n % 3}"} if n % 5 == 0 else {})
        for n in range(250)
    )
    long = memory.explain("lantern", "oil", top=240, depth=depth)
    assert len(long) == 240
    for top in (3, 45):
        assert values(memory.recall("lantern", "oil", top=top, depth=depth)) == values(long)[:top]
    scores = [hit.score for hit in long]
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] > 0
    assert [sum(p.score for p in hit.contributions) for hit in long] == pytest.approx(scores)


def test_only_a_surprising_anchor_transmits(memory):
    memory.remember_many({"value": f"parcel {n}", "topics": ["everything"]} for n in range(60))
    for fact in ("the heron nests here", "a heron fishes at dawn", "invoice 7 is overdue"):
        memory.remember(fact, topics=["everything", "pond"])
    assert "invoice 7 is overdue" not in values(memory.recall("heron"))
    hits = memory.explain("heron", depth=1)
    assert values(hits)[2:] == ["invoice 7 is overdue"]
    assert [(p.via, p.degree) for p in hits[2].contributions if p.source == "graph"] == [
        ("pond", 3)
    ]


@pytest.mark.parametrize(
    ("written", "sought"),
    [
        ("1,000", "1000"),
        ("1000", "1,000"),
        ("Node.js", "nodejs"),
        ("U.S.", "US"),
        ("can't", "cannot"),
    ],
)
def test_other_spellings_are_found_by_text(db, written, sought):
    with fraise.open(db) as memory:
        memory.remember_many([f"noted {written} today", "noted something else"])
        assert values(memory.recall(sought)) == [f"noted {written} today"]


def test_a_turn_that_comes_and_goes_leaves_the_ranking_of_plain_facts_alone(db):
    def first_three(memory):
        return values(memory.recall(query="when was the roof repair?", top=3))

    with fraise.open(db) as memory:
        memory.remember("the roof repair was done on Tuesday")
        memory.remember_many(f"roof repair {number}" for number in range(60))
        before = first_three(memory)
        assert before[0].endswith("Tuesday")
        turn = memory.remember("good morning", thread="chat")
        assert first_three(memory) == before
        memory.forget(id=turn)
        with fraise.open(db) as fresh:
            assert first_three(memory) == first_three(fresh) == before


@pytest.mark.filterwarnings("ignore:the built-in model cannot read")
def test_a_fact_is_found_by_the_names_that_it_is_filed_under(memory):
    memory.remember_many(["Odette's cousin Odile lives by the sea", "the policy of the choir"])
    memory.remember("cannot eat sesame", entities=["Odalys Varga"])
    memory.remember("due again in autumn", topics=["car-insurance"])
    memory.remember("不吃香菜", entities=["沈若溪"])
    for asked, found in {
        "Odalys": "cannot eat sesame",
        "tell me everything that you remember about Varga": "cannot eat sesame",
        "insurances": "due again in autumn",
        "沈若溪有什么忌口？": "不吃香菜",
    }.items():
        assert values(memory.recall(query=asked))[0] == found


def test_a_name_that_an_old_fact_gains_finds_it_at_once(memory):
    memory.remember_many(["the hinge squeaks", "the barn has a new roof", "the barn owl is back"])
    assert memory.recall("barn").count == 2
    memory.remember("the hinge squeaks", topics=["barn"])
    assert memory.recall("barn").count == 3


@pytest.mark.parametrize(
    "question",
    ["what did we do yesterday?", "Was haben wir gestern gemacht?", "昨天我们做了什么？"],
)
def test_a_question_that_is_only_a_time_gets_the_facts_of_that_time(memory, question):
    memory.remember("We did the accounts yesterday, 昨天 and gestern", said="5d")
    converse(memory, "today", "What did we do?")
    assert not memory.recall(query=question)
    noon = datetime.now().astimezone().replace(hour=12) - timedelta(days=1)
    memory.remember("Greased the winch", said=noon)
    memory.remember("Shall we tar the hull?", said=noon, thread="today")
    assert set(values(memory.recall(query=question))) == {
        "Greased the winch",
        "Shall we tar the hull?",
    }


def test_a_bare_date_and_a_question_about_a_plan_still_search_the_text(memory):
    memory.remember("the lease ends on 2031-04-30")
    memory.remember("we have choir on Friday", said="400d")
    assert values(memory.recall("2031-04-30")) == ["the lease ends on 2031-04-30"]
    assert values(memory.recall(query="what do we have on Friday?"))[0].endswith("Friday")


def test_the_very_day_comes_before_the_days_around_it(memory):
    for day, note in ((8, "ropes"), (9, "sails"), (10, "paint"), (11, "keel")):
        memory.remember(f"inspection: {note}", said=datetime(2025, 7, day, 12).astimezone())
    for day in ("on 9 July 2025", "09.07.2025", "2025年7月9日"):
        assert values(memory.recall(query=f"inspection {day}"))[0] == "inspection: sails"


def test_a_short_answer_comes_before_a_long_text_that_has_its_words(memory):
    log = "".join(f"Run {n}: the backup began, ended, and was verified. " for n in range(90))
    memory.remember_many(
        [f"{log} No password was asked for.", "The backup password is in the safe"]
    )
    short, long = memory.explain("backup", "password")
    assert short.value.endswith("safe")
    assert parts(long)["length"] < 0


def test_facts_said_together_with_the_best_match_gain(memory):
    memory.remember("the ferry to Skarvik was booked", said="40d")
    memory.remember("the ferry costs 90 crowns", said="40d")
    memory.remember("the ferry costs 70 crowns", said="2d")
    hits = memory.explain(query="what was the ferry to Skarvik like?")
    assert values(hits)[1] == "the ferry costs 90 crowns"
    assert parts(hits[1])["episode"] > 0


def test_one_unrelated_word_finds_nothing(memory):
    memory.remember_many(["ok", "the parrot is turquoise", "Which paint for the fence?"])
    for word in ("election", "lawyer", "algebra", "penguin"):
        assert not memory.recall(word)


INFLECTED = {
    "Лестница стоит за старой теплицей": ["теплица", "старая лестница", "лестницу"],
    "وضعت الحقيبة في السيارة": ["سيارة", "حقيبة", "بالسيارة"],
    "הספר נמצא במכונית": ["מכונית", "ספרים"],
    "किताबें अलमारी में हैं": ["किताब"],
    "Τα κλειδιά είναι στο συρτάρι": ["κλειδιού"],
    "집은 언덕 위에 있다": ["집이"],
    "Herr Köhler hat die Häuser mit den roten Dächern gekauft": ["Koehler", "Haus", "Dach"],
    "Frau Baeumer ist da": ["Bäumer"],
    "les chevaux sont dans le pré": ["cheval"],
    "compramos las entradas para el viernes": ["comprar"],
    "as janelas não foram pintadas": ["pintar"],
    "邻居家的狗半夜一直在叫": ["狗叫了吗？"],
}


def test_words_match_in_their_other_forms(db):
    with fraise.open(db) as memory:
        memory.remember_many(list(INFLECTED))
        searches = {search: [fact] for fact, its in INFLECTED.items() for search in its}
        assert {search: values(memory.recall(query=search)) for search in searches} == searches
        assert not memory.recall(query="半价机票哪里买")


def test_a_conversations_topic_does_not_bury_the_fact_that_has_the_word(memory):
    about = "The sluice service opens the gates of forty canals and is run by Ilse"
    memory.remember(about)
    chatter = ["Use spaces", "Done", "thanks", "bye", "great", "sure", "next one", "fine"]
    memory.remember_many({"value": turn, "thread": "s", "topics": ["sluice"]} for turn in chatter)
    first, *turns = values(memory.recall("sluice"))
    assert (first, set(turns)) == (about, set(chatter))


def test_a_dates_numbers_do_not_match_other_numbers(memory):
    memory.remember("review: the pump is fine", said="2025-04-07T12:00:00Z")
    memory.remember("review: 7 open faults")
    for day in ("on 7 April 2025", "vom 7.4.2025", "07.04.2025"):
        assert values(memory.recall(query=f"review {day}"))[0].endswith("fine")


def test_shared_grammar_is_no_match_and_a_poor_match_scores_low(db):
    with fraise.open(db) as memory:
        memory.remember_many(["我的雨伞是绿色的", "傘は玄関の横にあります", "the oven is hot"])
        for question in ("我的眼镜在哪里", "切符はどこにありますか"):
            assert not memory.recall(query=question)
        assert memory.recall(query="how hot is Lisbon in summer?")[0].score < 0.4
