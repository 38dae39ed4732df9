import pytest
from scripted import DROP, Scripted

from fraise import FraiseAPIError, FraiseClient, FraiseError, FraiseQueryError


def relay(server):
    def forward(seen):
        reply = server.request("POST", seen.path, seen.body)
        assert reply.status == 200
        return reply.body

    return forward


def notes(count):
    return [f"note {number}" for number in range(count)]


def test_many_facts_go_a_thousand_at_a_time(server):
    with Scripted(relay(server)) as proxy:
        ids = FraiseClient(proxy.url, graph="thousands").remember_many(iter(notes(2001)))
    assert [len(seen.body["queries"]) for seen in proxy.seen] == [1000, 1000, 1]
    with FraiseClient(server.url, graph="thousands") as client:
        for number in (0, 999, 1000, 2000):
            assert client.recall(id=ids[number])[0].value == f"note {number}"


def test_large_facts_go_within_the_servers_limit_on_a_body(server):
    facts = [f"{number} " + "ж" * 150_000 for number in range(4)]
    with FraiseClient(server.url, graph="large-batch") as client:
        assert len(set(client.remember_many(facts))) == 4


def test_each_fact_may_have_its_own_arguments(memory):
    facts = [{"value": "a hen", "topics": ["birds"]}, {"value": "a cod", "graph": "sea"}, "a cow"]
    memory.remember_many(facts, graph="farm")
    assert [hit.value for hit in memory.recall(graph="farm", topics=["birds"])] == ["a hen"]
    assert [memory.describe(graph=graph).facts for graph in ("farm", "sea", 0)] == [2, 1, 0]
    assert memory.remember_many([]) == []


def test_a_refused_fact_costs_its_batch_and_the_error_counts_those_before(memory):
    with pytest.raises(FraiseAPIError, match="first 1000 facts are stored"):
        memory.remember_many([*notes(1005), {"value": "late", "replaces": "aaaaaaaaaa"}])
    assert memory.describe().facts == 1000


def test_a_lost_connection_counts_the_facts_before_it(server):
    with Scripted(relay(server), DROP) as proxy, pytest.raises(FraiseError) as raised:
        FraiseClient(proxy.url, graph="cut-off").remember_many(notes(1001))
    raised.match("first 1000 facts are stored.*may or may not")


@pytest.mark.parametrize("last", ["", 7, {"text": "a"}, {"value": "a", "topics": "b"}])
def test_a_wrong_fact_anywhere_stores_nothing(memory, last):
    with pytest.raises(FraiseQueryError):
        memory.remember_many([*notes(1001), last])
    assert memory.describe().facts == 0


def test_a_lone_string_is_not_a_list_of_letters(memory):
    with pytest.raises(FraiseQueryError, match="use remember"):
        memory.remember_many("a hen")
