"""What several keys see of each other: authors, and graphs that are opened for reading alone."""

import json
from contextlib import ExitStack, closing
from functools import partial
from types import SimpleNamespace

import pytest
from support import Server, cli_here, engine_on

import fraise
from fraise._core import times
from fraise._core.facts import Request
from fraise._engine import Access
from fraise._mcp import wording
from fraise._store import Rights

KEYS = {
    "ann": [],
    "bo": [],
    "shop": ["--graph", "shop/*", "--read", "kb", "--read", "shop/terms"],
    "reader": ["--read", "kb"],
}


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    db = tmp_path_factory.mktemp("team") / "memory.db"
    secrets = {
        name: cli_here("keys", "add", name, *options, "--db", db).stdout.strip()
        for name, options in KEYS.items()
    }
    with closing(Server(db)) as server, ExitStack() as stack:
        clients = {
            name: stack.enter_context(fraise.FraiseClient(server.url, api_key=secret))
            for name, secret in secrets.items()
        }
        as_bo = "--addr", server.url, "--api-key", secrets["bo"]
        yield SimpleNamespace(db=db, as_bo=as_bo, **clients)


def test_the_key_that_wrote_a_fact_is_its_author(team):
    team.ann.remember("we ship on Fridays", graph="g", topics=["ops"])
    team.bo.remember("we ship on Fridays", graph="g")
    team.bo.remember("the van is blue", graph="g", topics=["ops"])
    team.bo.add([{"role": "user", "content": "good day"}], thread="t", graph="g")
    assert [hit.author for hit in team.ann.recall(all=True, graph="g")] == ["bo", "bo", "ann"]
    assert team.ann.describe(author="bo", graph="g").facts == 2
    brief = team.ann.brief(graph="g").text
    assert "by bo] the van" in brief
    assert "by ann" not in brief
    with pytest.raises(fraise.FraiseAPIError, match="not a clause of remember"):
        team.bo.query("remember@g 'forged' author:ann")
    with pytest.raises(fraise.FraiseAPIError, match="only narrow"):
        team.ann.forget(author="bo", graph="g")
    assert team.ann.forget(topics=["ops"], author="bo", graph="g") == 1


def test_a_model_is_shown_only_other_authors(db):
    with engine_on(db) as engine:
        ann, bo = (engine.for_caller(Access(key=name)) for name in ("ann", "bo"))
        bo.q("remember 'Pro' key:plan")
        ann.q("remember 'Basic'")
        shown = wording.as_text(ann.run(Request("recall all:true")), [], None)
    assert "key:plan author:bo | Pro" in shown
    assert "author:ann" not in shown


def test_an_export_keeps_keys_and_authors_but_a_server_signs_an_import(team, tmp_path):
    for plan, year in (("Basic", 2020), ("Basic", 2024), ("Pro", 2022)):
        team.ann.remember(plan, key="plan", said=str(year), graph="old")
    team.ann.remember("Basic", key="wish", graph="old")
    file, copy = tmp_path / "old.jsonl", tmp_path / "copy.db"
    cli_here("export", file, "--graph", "old", "--db", team.db)
    cli_here("import", file, "--db", copy)
    cli_here("export", tmp_path / "again.jsonl", "--graph", "old", "--db", copy)
    assert (tmp_path / "again.jsonl").read_text() == file.read_text()
    assert json.loads(file.read_text().splitlines()[1])["author"] == "ann"

    team.ann.remember("Team", key="plan", said="2023", graph="new")
    assert cli_here("import", file, "--graph", "new", *team.as_bo).returncode == 0
    [plan] = team.ann.recall(key="plan", graph="new")
    assert (plan.value, plan.author) == ("Basic", "bo")


def test_a_key_that_may_not_erase_cannot_do_so_through_an_expiring_value(db):
    now = [times.now()]
    with engine_on(db, lambda: now[0]) as engine:
        owner = fraise.Memory(engine)
        agent = fraise.Memory(engine.for_caller(Access(rights=Rights.NO_FORGET)))
        lasting = owner.remember("lasting")
        owner.remember("trial", key="plan", ttl="1d")
        with pytest.raises(fraise.FraiseAPIError, match="403"):
            agent.remember("trial", key="plan", replaces=lasting)
        agent.remember("Pro", key="plan", replaces=lasting)
        now[0] += 2 * times.DAY
        assert [hit.value for hit in owner.recall(id=owner.recall(key="plan")[0].id)] == [
            "Pro",
            "lasting",
        ]


def test_a_pattern_for_reading_opens_no_write(team):
    team.ann.remember("returns take 30 days", graph="kb", topics=["returns"])
    team.shop.remember("wants a return", graph="shop/ann")
    assert len(team.shop.recall("return", graph="shop/ann", also=["kb"])) == 2
    assert team.reader.recall("returns", graph="kb")
    for client, graph in ((team.shop, "kb"), (team.shop, "shop/terms"), (team.reader, "shop/ann")):
        for write in (
            partial(client.remember, "planted"),
            partial(client.forget, all=True),
            partial(client.add, [{"role": "user", "content": "planted"}], thread="t"),
        ):
            with pytest.raises(fraise.FraiseAPIError, match="403"):
                write(graph=graph)
    assert "shop/* kb (read) shop/terms (read)" in cli_here("keys", "list", "--db", team.db).stdout


def test_a_narrower_pattern_for_writing_wins():
    access = Access(("shop/ann",), readable=("shop/*",))
    assert access.check("shop/ann", writes=True) == "shop/ann"
    with pytest.raises(fraise.FraiseAPIError, match="only read"):
        access.check("shop/bo", writes=True)


def test_python_has_the_same_me_as_the_command_line(postgres, start_server, monkeypatch):
    url, address = postgres.new_database(), start_server().url
    for connect, place in (
        (partial(fraise.open, url), ("--db", url)),
        (partial(fraise.FraiseClient, address), ("--addr", address)),
    ):
        monkeypatch.setenv("FRAISE_USER", "ann")
        with connect(graph="me") as ann:
            ann.remember("I keep bees")
        assert "bees" in cli_here("brief", "--graph", "me", *place).stdout
        monkeypatch.setenv("FRAISE_USER", "bo")
        with connect(graph="me") as bo:
            assert not bo.brief()


@pytest.mark.parametrize("owner", [None, "ann"])
def test_every_stored_graph_has_a_name_of_its_own(db, owner):
    names = ["me", "me:", "me::", "me:ann"]
    with engine_on(db) as engine:
        fraise.Memory(engine).remember_many({"value": name, "graph": name} for name in names)
        caller = fraise.Memory(engine.for_caller(Access(owner=owner)))
        assert [fact["text"] for graph in caller.graphs() for fact in caller.export(graph)] == names
