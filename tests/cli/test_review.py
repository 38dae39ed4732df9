"""`fraise graphs` and `fraise duplicates`. The pairs are model-written and model-labelled."""

import json

import pytest
from server.talking import add_key
from support import cli, cli_here

import fraise
from fraise._core import limits
from fraise._language.sameness import Likeness, compare, fingerprints, read

SAME = """
We use PostgreSQL for orders. | we use postgresql for the orders
We use PostgreSQL for orders. | For orders, we use PostgreSQL
The choir meets on Mondays | On Monday the choir meets.
The choir meets on Mondays | choir meets Mondays
Paris is the capital of France | The capital of France is Paris
Ana and Ben run the shop | Ben and Ana run the shop
Ana flies from Paris to Rome | Ana flies to Rome from Paris
Ana doesn't eat meat | Ana does not eat meat
I'm allergic to nuts | I am allergic to nuts!
The limit is 1,000 requests | the limit is 1000 requests
Ana works at Acme | Ana is working at Acme
Ben left yesterday | Yesterday Ben left
我们用PostgreSQL存订单。 | 我们用 postgresql 存订单
我每天早上喝咖啡 | 每天早上我喝咖啡。
我的妈妈住在北京 | 我妈妈住在北京。
房贷九千元，还剩十八年 | 还剩十八年，房贷九千元
"""
REWORDED = """
Ana works at Acme | Ana works for Acme
Ana bought a large house | Ana purchased a big house
Ana lives in Lisbon | Ana currently resides in Lisbon
The office is in Berlin | The office is located in Berlin
我们使用飞书 | 我们目前用飞书
"""
DIFFERENT = """
The choir meets on Mondays | The choir meets on Fridays
Ana owes Ben | Ben owes Ana
Ana owes 5 euros | Ana is owed 5 euros
Ana paid Ben | Ana is paid by Ben
Ana is Ben's boss | Ben is Ana's boss
Ana is bored | Ana is boring
Ana eats meat | Ana doesn't eat meat
I like tea | She likes tea
Ana prefers tea to coffee | Ana prefers coffee to tea
Ana flies from Paris to Rome | Ana flies to Paris from Rome
Ana in Paris called Ben | Ana called Ben in Paris
Ana likes milk chocolate | Ana likes chocolate milk
Ana is 5 and Ben is 7 | Ana is 7 and Ben is 5
Ana called | Ana
Ana called Ben | Ana named Ben
Keep it at -5 degrees | Keep it at 5 degrees
It costs $5 | It costs €5
The dose is 1.5 mg | The dose is 15 mg
The dose is .5 mg | The dose is 5 mg
We write C++ | We write C#
Her blood type is A | Her blood type is
Her blood type is B- | Her blood type is B
Use grep -r | Use grep -R
Ask Mr Roberts | Ask Mr Robert
It is about the universe | It is about the university
It runs in 5 minutes | It runs for 5 minutes
Ana was the manager | Ana is the manager
We use Redis | Do we use Redis?
Backups are on | Backups are off
The tea is hot | The tea is too hot
We need Ana and Ben | We need Ana or Ben
No, deploy on Friday | No deploy on Friday
build, test, deploy | deploy, build, test
Away from Monday at 5 to Friday | Away from Monday to Friday at 5
来了十一个人 | 来了十人
张三欠李四钱 | 李四欠张三钱
我喜欢咖啡 | 我不喜欢咖啡
每周一开会 | 每周五开会
他从北京飞上海 | 他从上海飞北京
"""


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [(SAME, Likeness.SAME), (REWORDED, Likeness.REWORDED), (DIFFERENT, Likeness.DIFFERENT)],
    ids=["same", "reworded", "different"],
)
def test_what_is_near_equal(pairs, expected):
    def judged(one, other):
        shared = fingerprints(one)[0] == fingerprints(other)[0]
        return compare(read(one), read(other)) if shared else Likeness.DIFFERENT

    texts = [line.split(" | ") for line in pairs.strip().splitlines()]
    assert [(a, b) for a, b in texts if {judged(a, b), judged(b, a)} != {expected}] == []


def run(*arguments):
    done = cli_here(*arguments)
    assert done.returncode == 0, done.stderr
    return done


def groups(*arguments):
    return json.loads(run("duplicates", "--json", *arguments).stdout)["groups"]


def test_the_printed_statements_merge_and_lose_nothing(any_db):
    where = "--db", any_db, "--graph", "'1042'"
    for fact in (
        ("Ana's shop uses PostgreSQL.", "said:2025-03-01", "topic:a", "vec:[1, 2]"),
        ("ana's shop uses postgresql", "said:2025-01-01", "entity:b", "pin:true"),
        ("Ana's shop uses PostgreSQL!", "ttl:7d"),
        ("Ana's shop uses PostgreSQL!!", "thread:chat"),
        ("Ana's shop uses PostgreSQL...", 'meta:{"page": 1}'),
        ("the choir meets on Mondays", "said:2025-01-01"),
        ("The choir\nmeets on Mondays\x07", "said:2025-02-01T10:00:00.5Z"),
    ):
        run("remember", *fact, *where)
    script = run("duplicates", *where).stdout
    assert "\x07" not in script
    merged = cli("shell", "--db", any_db, input=script)
    assert (merged.returncode, len(merged.stdout.split())) == (0, 2), merged.stderr
    assert run("duplicates", *where).stderr == "no duplicates in graph '1042'\n"
    assert run("describe", *where).stdout.startswith("5 facts")

    def hits(*words):
        return json.loads(run("recall", *words, "--json", *where).stdout)["results"]["hits"]

    [kept] = hits("topic:a", "entity:b", "pin:true", "vec:[1, 2]")
    assert (kept["value"], kept["timestamp"][:10]) == ("Ana's shop uses PostgreSQL.", "2025-03-01")
    [kept] = hits("choir")
    assert (kept["value"], kept["timestamp"][:10]) == ("the choir meets on Mondays", "2025-02-01")


def test_a_statement_that_cannot_be_printed_is_in_the_json(db):
    for text in ("one\nforget all:true", "One\nforget all:true"):
        run("remember", text, "--db", db)
    assert all(line[:1] in "#" for line in run("duplicates", "--db", db).stdout.splitlines())
    run("q", groups("--db", db)[0]["merge"], "--db", db)
    assert run("describe", "--db", db).stdout.startswith("1 fact,")


def test_a_rewording_counts_once_the_model_has_read_it(db, model):
    for text in ("Ana lives in Lisbon", "Ana currently lives in Lisbon", "Ana lives in Porto"):
        run("remember", text, "--db", db)
    assert groups("--db", db) == []
    run("embed", "--db", db, "--embedder", model)
    assert [len(group["facts"]) for group in groups("--db", db)] == [2]


@pytest.mark.parametrize("limit", ["DUPLICATE_GROUPS", "DUPLICATE_FACTS", "DUPLICATES_BYTES"])
def test_it_says_when_there_are_more(db, memory, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    for text in ("tea", "milk", "rice"):
        for ending in ".!;":
            memory.remember(text + ending)
    assert "there are more" in run("duplicates", "--db", db).stderr


def test_graphs_are_listed_as_graph_reads_them(db):
    assert "there is no store" in cli_here("graphs", "--db", db).stderr
    with fraise.open(db) as memory:
        assert run("graphs", "--db", db).stderr.startswith("no graphs")
        for graph in (3, "1042", "red\x1b[31m"):
            memory.remember("a fact", graph=graph)
    listed = run("graphs", "--db", db)
    assert listed.stdout == "3\t1\n'1042'\t1\nred\\x1b[31m\t1\n"
    assert "earlier versions" in listed.stderr


def test_a_key_sees_only_its_own_graphs(any_db, start_server):
    with fraise.open(any_db) as memory:
        for graph in ("ours", "theirs"):
            for text in ("The parrot is green.", "the parrot is green"):
                memory.remember(text, graph=graph)
    key = add_key(any_db, "us", "ours")
    remote = "--addr", f"127.0.0.1:{start_server(db=any_db).port}", "--api-key", key
    listed = json.loads(run("graphs", "--json", *remote).stdout)
    assert listed == {"graphs": [{"id": "ours", "facts": 2}]}
    refused = cli_here("duplicates", "--graph", "theirs", *remote)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "does not open that graph" in refused.stderr
    [group] = groups("--graph", "ours", *remote)
    run("q", group["merge"], *remote)
    assert groups("--graph", "ours", *remote) == []
