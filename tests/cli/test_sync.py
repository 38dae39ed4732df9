"""`fraise sync` on real folders, on each kind of store and through a server."""

import json
import random
import shutil
import subprocess
import sys
from contextlib import closing

import pytest
from support import FRAISE, Server, cli_here, engine_on, eventually

import fraise
from fraise._core import times
from fraise._formats import folders


def exported(db):
    done = cli_here("export", "--db", db)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Notes:
    def __init__(self, root, db, *where):
        self.root, self.db, self.where = root, db, where or ("--db", db)
        root.mkdir()

    def write(self, name, *lines):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"- {line}\n" for line in lines))

    def run(self, *arguments):
        return cli_here("sync", *self.where, *map(str, arguments or [self.root]))

    def sync(self, *arguments):
        done = self.run("--json", *arguments or [self.root])
        assert done.returncode == 0, done.stderr
        said = json.loads(done.stdout)
        return {name: count for name, count in (said["files"] | said["facts"]).items() if count}

    def remember(self, text, **clauses):
        with fraise.open(self.db) as memory:
            return memory.remember(text, **clauses)

    def forget(self, *clauses):
        return cli_here("forget", *clauses, *self.where)

    def wait(self, days):
        with engine_on(self.db, lambda: times.now() + days * times.DAY) as engine:
            engine.sweep(thorough=True)

    def rows(self, table):
        """How many rows a table has, hidden ones included."""
        with engine_on(self.db) as engine:
            return engine.store.database.rows(f"SELECT count(*) FROM {table}")[0][0]

    def hits(self, **clauses):
        with fraise.open(self.db) as memory:
            return {
                hit.value: hit for hit in memory.recall(**clauses or {"since": "1970"}, top=999)
            }


@pytest.fixture
def notes(tmp_path, db):
    return Notes(tmp_path / "notes", db)


@pytest.fixture(scope="module")
def syncing_server(tmp_path_factory):
    with closing(Server(str(tmp_path_factory.mktemp("server") / "memory.db"))) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres", "server"])
def anywhere(request, tmp_path, db):
    if request.param == "server":
        server = request.getfixturevalue("syncing_server")
        assert server.q("forget@0 all:true").status == 200
        return Notes(tmp_path / "notes", server.db, "--addr", server.url)
    if request.param == "postgres":
        db = request.getfixturevalue("postgres").new_database()
    return Notes(tmp_path / "notes", db)


def test_a_graph_follows_edits_and_spares_what_is_shared_or_was_written_by_hand(anywhere):
    notes, shared, by_hand = anywhere, "never push to main", "the kiln is electric"
    with fraise.open(notes.db) as memory:
        memory.remember(by_hand)
    notes.write("hen/CLAUDE.md", shared, "the coop holds six hens", "feed at dawn")
    notes.write("kiln/CLAUDE.md", shared, by_hand, "glaze on Fridays")
    assert notes.sync("--dry-run", notes.root) == {"new": 2, "added": 4}
    assert notes.hits().keys() == {by_hand}
    assert notes.sync() == {"new": 2, "added": 4}
    assert notes.sync() == {"unchanged": 2}
    before = notes.hits()
    assert before["feed at dawn"].source == "hen/CLAUDE.md"
    assert before["feed at dawn"].meta["file"].endswith("notes/hen/CLAUDE.md")

    notes.write("hen/CLAUDE.md", "the coop holds eight hens", "buy straw")
    changes = {"changed": 1, "unchanged": 1, "added": 1, "edited": 1, "relabelled": 1, "erased": 1}
    assert notes.sync() == changes
    after = notes.hits()
    assert (after[shared].id, after[shared].source) == (before[shared].id, "kiln/CLAUDE.md")
    history = notes.hits(id=after["the coop holds eight hens"].id)
    assert history.keys() == {"the coop holds eight hens", "the coop holds six hens"}

    with fraise.open(notes.db) as memory:
        memory.remember("glaze on Fridays", pin=True)
    shutil.rmtree(notes.root / "kiln")
    (notes.root / "hen/CLAUDE.md").unlink()
    assert notes.sync() == {"removed": 2, "erased": 4}
    assert notes.hits().keys() == {by_hand}
    assert exported(notes.db).count("hens") == 0


def test_only_what_changed_is_read(notes, monkeypatch):
    for number in range(5):
        notes.write(f"{number}.md", f"plank {number}")
    monkeypatch.setattr(folders, "_UNSETTLED_NANOSECONDS", 0)
    notes.sync()
    opened, content = [], folders.Survey._content_digest
    monkeypatch.setattr(
        folders.Survey, "_content_digest", lambda s, f: opened.append(f.source) or content(s, f)
    )
    notes.write("3.md", "plank 33")
    assert notes.sync() == {"changed": 1, "unchanged": 4, "edited": 1}
    assert opened == ["3.md"]


def test_a_moved_file_or_folder_keeps_its_facts_and_is_not_embedded_again(notes, model):
    notes.where += ("--embedder", model)
    notes.write("README.md", "the gate squeaks", "the roof is tin")
    notes.write("CLAUDE.md", "use tabs")
    notes.write("AGENTS.md", "run the linter")
    notes.sync()
    ids = {text: hit.id for text, hit in notes.hits().items()}
    notes.where = "--db", notes.db  # With no model, anything new would stay pending.
    (notes.root / "shed").mkdir()
    (notes.root / "README.md").rename(notes.root / "shed/README.md")
    assert notes.sync() == {"moved": 1, "unchanged": 2, "relabelled": 2}
    notes.root = notes.root.rename(notes.root.with_name("elsewhere"))
    notes.write("shed/README.md", "the gate squeaks")
    (notes.root / "AGENTS.md").unlink()
    assert notes.sync() == {"moved": 2, "removed": 1, "relabelled": 2, "erased": 2}
    assert {text: hit.id for text, hit in notes.hits().items()}.items() < ids.items()
    with fraise.open(notes.db, model=model) as memory:
        assert (memory.describe().facts, memory.describe().pending) == (2, 0)


def test_a_tag_that_is_taken_off_goes_and_a_correction_by_hand_stays(notes):
    note = notes.root / "README.md"
    note.write_text("---\ntags: [shed, wood]\n---\n- the roof is tin\n- the door is oak\n")
    notes.sync()
    with fraise.open(notes.db) as memory:
        memory.remember("the door is larch", replaces=notes.hits()["the door is oak"].id)
    note.write_text("---\ntags: [shed]\n---\n- the roof is tin\n- the door is oak\n")
    assert notes.sync() == {"changed": 1, "relabelled": 1}
    hits = notes.hits()
    assert hits.keys() == {"the roof is tin", "the door is larch"}
    assert hits["the roof is tin"].topics == ["shed"]


def test_a_missing_unmounted_or_unreadable_place_erases_nothing(notes, monkeypatch):
    notes.write("README.md", "the gate squeaks")
    (notes.root / "t.json").write_text('[{"text": "the roof is tin"}]')
    notes.sync()
    (notes.root / "t.json").write_text('["the roof')
    notes.write("README.md", "the gate squeaks", "oil it")
    done = notes.run()
    assert (done.returncode, "keeps the facts that it had" in done.stderr) == (1, True)
    (notes.root / "NOTES.md").write_text("- soon gone")
    notes.run()
    (notes.root / "NOTES.md").write_text("\n")
    notes.run()
    notes.root.rename(notes.root.with_name("unplugged"))
    assert "is not there, so nothing was changed" in notes.run().stderr
    notes.root.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(folders._Stamp, "of", lambda file: folders._Stamp(device="another"))
        done = notes.run()
    assert (done.returncode, "mount its disk" in done.stderr) == (1, True)
    assert notes.hits().keys() == {"the gate squeaks", "oil it", "the roof is tin"}


@pytest.mark.parametrize("command", ["sync", "import"])
def test_forgetting_a_source_that_names_several_files_warns(anywhere, command):
    notes = anywhere
    notes.write("hen/CLAUDE.md", "feed at dawn")
    notes.write("kiln/CLAUDE.md", "glaze on Fridays")
    notes.write("README.md", "a farm")
    for name in ("hen/CLAUDE.md", "kiln/CLAUDE.md", "README.md"):
        assert cli_here(command, *notes.where, str(notes.root / name)).returncode == 0
    assert "warning" not in cli_here("explain", "forget", "source:README.md", *notes.where).stderr
    done = cli_here("forget", "source:CLAUDE.md", *notes.where)
    assert (done.stdout, "2 different files" in done.stderr) == ("forgot 2 facts\n", True)
    again = "import", *notes.where, str(notes.root / "hen/CLAUDE.md")
    if command == "sync":
        assert "skipped 1 that you forgot" in cli_here(*again).stdout
        assert notes.hits().keys() == {"a farm"}
    cli_here(*again, *["--revive"] * (command == "sync"))
    assert notes.hits().keys() == {"a farm", "feed at dawn"}


def test_sync_takes_over_the_lines_that_were_imported_from_its_file(notes):
    notes.write("README.md", "the gate squeaks")
    cli_here("import", notes.root, "--db", notes.db)
    assert notes.sync() == {"new": 1, "relabelled": 1}
    notes.write("README.md", "nothing like it")
    assert notes.sync() == {"changed": 1, "added": 1, "erased": 1}


def test_a_line_that_goes_leaves_every_read_and_comes_back_whole(anywhere):
    notes, text = anywhere, "Ilse: keeps four hives"
    for count in ("three", "four"):
        notes.write("Ilse.md", f"keeps {count} hives")
        notes.sync()
    id_, before = notes.remember(text, pin=True), exported(notes.db)
    with fraise.open(notes.db) as memory:
        assert len(memory.recall(id=id_)) == 2
        notes.write("Ilse.md")
        assert notes.sync() == {"changed": 1, "erased": 1}
        for clauses in ({"query": "hives"}, {"id": id_}, {"query": "hives", "asof": "1s"}):
            assert not memory.recall(**clauses)
        assert memory.describe().facts == 0
        assert "hives" not in cli_here("brief", *notes.where).stdout + exported(notes.db)
        assert not json.loads(cli_here("graphs", "--json", *notes.where).stdout)["graphs"]
        notes.wait(days=6)
        notes.write("Ilse.md", "keeps four hives")
        assert notes.sync() == {"changed": 1, "restored": 1}
        assert len(memory.recall(id=id_)) == 2
    notes.wait(days=8)
    assert exported(notes.db) == before

    (notes.root / "Ilse.md").unlink()
    notes.sync()
    notes.wait(days=8)
    assert [notes.rows(table) for table in ("facts", "claims", "files", "graphs")] == [0, 0, 0, 0]


@pytest.mark.parametrize("way", ["remember", "import"])
def test_a_hidden_fact_that_is_stored_again_stays(notes, tmp_path, way):
    notes.write("README.md", "the gate squeaks")
    notes.sync()
    id_ = notes.hits()["the gate squeaks"].id
    moved = (notes.root / "README.md").rename(tmp_path / "README.md")
    notes.sync()
    assert cli_here(way, moved if way == "import" else "the gate squeaks", *notes.where).stdout
    notes.wait(days=8)
    assert notes.hits()["the gate squeaks"].id == id_


def test_a_hidden_secret_is_reported_and_forget_erases_it_at_once(anywhere):
    notes = anywhere
    notes.write("README.md", "deploy with ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6")
    notes.sync()
    notes.write("README.md")
    notes.sync()
    done = cli_here("check", "--secrets", "--db", notes.db)
    assert done.returncode == 1
    assert notes.forget(done.stdout.split()[-1]).stdout == "forgot 1 fact\n"
    assert notes.rows("facts") == 0


@pytest.mark.parametrize(
    ("anywhere", "how"),
    [
        *[("sqlite", how) for how in ("plain", "retitled", "rotated")],
        ("postgres", "after an absence"),
        ("server", "edited"),
    ],
    indirect=["anywhere"],
)
def test_a_rename_keeps_ids_history_pins_corrections_and_what_was_forgotten(anywhere, how):
    notes, old, new = anywhere, anywhere.root / "team.md", anywhere.root / "crew.md"
    lines = ["door code: 4711", "Marta is on leave", *[f"a{n} b{n}" for n in range(120)]]
    for count in ("three", "four"):
        notes.write("team.md", f"keeps {count} hives", *lines)
        notes.sync()
    id_ = notes.remember("team: keeps four hives", pin=True)
    notes.remember("the door code is 9999", replaces=notes.hits()["team: door code: 4711"].id)
    notes.forget("team: Marta is on leave")
    ids, text = {hit.id for hit in notes.hits().values()}, old.read_text()

    old.unlink()
    if how == "after an absence":
        notes.sync()
    if how == "rotated":
        notes.write("team.md", "a fresh start")
    if how == "retitled":
        old.write_text(f"# crew\n\n{text}")
    else:
        new.write_text(text + "- one more\n" * (how == "edited"))
    for name in ("crew", "team"):
        notes.sync()
        hits = notes.hits()
        assert ids <= {hit.id for hit in hits.values()}
        assert len(hits) <= len(ids) + 1
        assert not [text for text in hits if "4711" in text or "Marta" in text]
        kept = hits[f"{name}: keeps four hives"]
        assert (kept.id, kept.pinned) == (id_, True)
        assert "team: keeps three hives" in notes.hits(id=id_)
        new.unlink(missing_ok=True)
        old.write_text(text)
    assert cli_here("check", "--db", notes.db).returncode == 0


def test_a_pin_and_a_topic_follow_their_line_through_an_edit_and_a_slow_save(anywhere):
    notes = anywhere
    notes.write("README.md", "deploys go out on Tuesdays")
    notes.sync()
    notes.remember("deploys go out on Tuesdays", pin=True, topics=["release"])
    for lines in (["deploys go out on Fridays"], [], ["deploys go out on Mondays"]):
        notes.write("README.md", *lines)
        notes.sync()
        assert [text for text, hit in notes.hits().items() if hit.pinned] == lines
        assert all(hit.topics == ["release"] for hit in notes.hits().values())
    assert len(notes.hits(id=notes.hits()["deploys go out on Mondays"].id)) == 3


def test_a_correction_holds_until_the_wrong_words_are_edited_and_returns_with_them(anywhere):
    notes, wrong, right = anywhere, "the door code is 4711", "the door code is 9999"
    notes.write("README.md", wrong)
    notes.sync()
    notes.remember(right, replaces=notes.hits()[wrong].id, pin=True)
    for lines, current in (
        ([f"{wrong} for now"], right),
        (["the door code is 1234"], "the door code is 1234"),
        ([wrong], right),
        (["the door code is 1234"], "the door code is 1234"),
        ([wrong], right),
        ([], right),
        ([wrong], right),
    ):
        notes.write("README.md", *lines)
        said = notes.run().stderr
        assert ("1 line that you forgot or corrected" in said) == (bool(lines) and current == right)
        notes.wait(days=8)
        assert {text: hit.pinned for text, hit in notes.hits().items()} == {current: True}
    assert cli_here("check", "--db", notes.db).returncode == 0


def test_a_line_that_has_caught_up_with_its_correction_can_be_edited_again(notes):
    notes.write("README.md", "the code is 4711")
    notes.sync()
    notes.remember("the code is 9999", replaces=notes.hits()["the code is 4711"].id)
    for code in (9999, 5555):
        notes.write("README.md", f"the code is {code}")
        notes.sync()
        assert notes.hits().keys() == {f"the code is {code}"}


@pytest.mark.parametrize("syncs_between", [False, True])
def test_a_line_that_is_pasted_into_another_file_is_still_the_same_line(notes, syncs_between):
    staying, moving = ["a b", "c d", "e f", "g h"], ["Marta is ill", "code is 4711", "never push"]
    notes.write("ops.md", *staying, *moving)
    notes.sync()
    notes.forget("ops: Marta is ill")
    notes.remember("code is 9999", replaces=notes.hits()["ops: code is 4711"].id)
    id_ = notes.remember("ops: never push", pin=True)
    notes.write("ops.md", *staying)
    if syncs_between:
        notes.sync()
    notes.write("team.md", *moving)
    notes.sync()
    hits = notes.hits()
    assert hits.keys() - {f"ops: {line}" for line in staying} == {
        "code is 9999",
        "team: never push",
    }
    assert (hits["team: never push"].id, hits["team: never push"].pinned) == (id_, True)


@pytest.mark.parametrize("anywhere", ["postgres", "server"], indirect=True)
def test_two_people_with_one_path_do_not_overwrite_each_other(anywhere, monkeypatch):
    notes = anywhere
    monkeypatch.setenv("FRAISE_USER", "ann")
    notes.write("README.md", "feed at dawn")
    notes.write("CLAUDE.md", "use tabs")
    notes.sync()
    monkeypatch.setenv("FRAISE_USER", "bob")
    assert notes.sync() == {"unchanged": 2}
    notes.write("README.md", "glaze on Fridays")
    (notes.root / "CLAUDE.md").unlink()
    done = notes.run()
    assert (done.returncode, "--take-over" in done.stderr) == (1, True)
    assert notes.hits().keys() == {"feed at dawn", "use tabs"}
    notes.sync(notes.root, "--take-over")
    notes.write("README.md", "glaze on Mondays")
    notes.sync()
    assert notes.hits().keys() == {"glaze on Mondays"}


def test_a_file_that_a_wildcard_no_longer_matches_is_removed(notes):
    notes.write("README.md", "feed at dawn")
    notes.write("CLAUDE.md", "use tabs")
    notes.sync(notes.root / "*.md")
    assert notes.sync(notes.root / "README.md") == {"unchanged": 1}
    (notes.root / "CLAUDE.md").unlink()
    notes.sync(notes.root / "*.md")
    assert notes.hits().keys() == {"feed at dawn"}


def test_an_unfinished_merge_and_a_file_that_is_in_the_cloud_keep_their_facts(notes):
    notes.write("README.md", "bins go out on Monday")
    notes.write("CLAUDE.md", "use tabs")
    notes.sync()
    merge = "<<<<<<< HEAD\n- bins go out on Friday\n=======\n- no bins\n>>>>>>> topic\n"
    (notes.root / "README.md").write_text(merge)
    (notes.root / "CLAUDE.md").rename(notes.root / ".CLAUDE.md.icloud")
    assert "line 1: has an unfinished merge" in notes.run().stderr
    assert notes.hits().keys() == {"bins go out on Monday", "use tabs"}
    (notes.root / "README.md").write_text(f"```\n{merge}```\n")
    notes.sync()
    assert any("<<<<<<< HEAD" in text for text in notes.hits())


def test_the_options_for_reading_a_file_need_not_be_repeated(anywhere):
    notes, faq = anywhere, "Frage,Antwort,date\nwo?,{},03/04/2025\n"
    (notes.root / "faq.csv").write_text(faq.format("в сарае"), "cp1251")
    (notes.root / "kiln.csv").write_text("Was,Wie\nOfen,elektrisch\n")
    notes.sync(notes.root, "--column=text=Antwort", "--date-order=dmy", "--encoding=cp1251")
    notes.sync(notes.root, "--column=text=Wie")
    assert notes.sync() == {"unchanged": 2}
    assert notes.hits().keys() == {"в сарае", "elektrisch"}
    (notes.root / "faq.csv").write_text(faq.format("в саду"), "utf-8")
    (notes.root / "more.csv").write_text(faq.format("в доме"), "cp1251")
    notes.sync()
    notes.root = notes.root.rename(notes.root.with_name("elsewhere"))
    notes.sync()
    assert notes.hits().keys() == {"в саду", "в доме", "elektrisch"}


def test_a_forgotten_line_stays_forgotten_until_it_changes_and_leaves_no_trace(anywhere):
    notes = anywhere
    notes.write("README.md", "Marta is on leave")
    notes.sync()
    assert f"still in {notes.root / 'README.md'}" in notes.forget("source:README.md").stderr
    notes.wait(days=30)
    for lines in (["Marta is on leave"], [], ["Marta is on leave"]):
        notes.write("README.md", *lines)
        notes.sync()
        assert notes.rows("facts") == 0
    notes.write("README.md", "Marta is back")
    notes.sync()
    notes.wait(days=8)
    assert (notes.hits().keys(), notes.rows("claims")) == ({"Marta is back"}, 1)
    notes.forget("Marta is back")
    notes.forget("all:true", "--graph", "0")
    assert [notes.rows(table) for table in ("claims", "files", "graphs")] == [0, 0, 0]


def test_what_is_there_but_cannot_be_read_keeps_its_facts(notes, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    (disk / "a.md").write_text("- keeps bees")
    (notes.root / "README.md").symlink_to(disk / "a.md")
    notes.write("shed/README.md", "the roof is tin")
    notes.write("CLAUDE.md", "use tabs")
    (table := notes.root / "t.csv").write_text("fact,tags\nthe door is oak,shed\n")
    notes.sync()
    before = notes.hits().keys()
    disk.rename(tmp_path / "away")
    shutil.rmtree(notes.root / "shed")
    (notes.root / "shed").symlink_to(disk)
    table.write_text("fact,tags,thread\nthe door is oak,shed,\nthe screw fits,shed,M4\n")
    for name in ("conversations.json", "users.json"):
        (notes.root / name).write_text("[]")
    notes.write("CLAUDE.md", "use tabs", "run the linter")
    assert "--column meta=thread" in notes.run().stderr
    assert notes.hits().keys() == {*before, "run the linter"}
    notes.sync(notes.root, "--column", "meta=thread")
    assert "the screw fits" in notes.hits()


def test_a_note_that_git_now_ignores_leaves_the_graph(notes):
    notes.write("README.md", "the gate squeaks")
    notes.sync()
    (notes.root / ".gitignore").write_text("README.md\n")
    assert notes.sync() == {"removed": 1, "erased": 1}


def test_a_table_with_unknown_headers_is_read_as_the_advice_says(notes):
    (table := notes.root / "faq.csv").write_text("Frage,Antwort\nwo?,im Schuppen\n")
    (notes.root / "other.csv").write_text("fact,tags\nthe door is oak,shed\n")
    (notes.root / "list.txt").write_text("the roof is tin\n")
    assert "--column text=" in notes.run(table).stderr
    notes.sync(notes.root, "--column", "text=Antwort")
    assert notes.hits().keys() == {"im Schuppen", "the door is oak", "the roof is tin"}


def test_a_folder_that_is_away_loses_nothing_to_one_that_shares_a_file(notes, tmp_path):
    notes.write("README.md", "run the tests")
    notes.write("CLAUDE.md", "the key is with Berta")
    notes.sync()
    other = Notes(tmp_path / "other", notes.db)
    other.write("README.md", "run the tests")
    notes.root.rename(tmp_path / "unplugged")
    other.sync()
    assert len(notes.hits()) == 2


def test_a_link_is_followed_wherever_it_points_and_any_json_is_meta(notes):
    notes.write("one.md", "use tabs")
    notes.write("two.md", "feed at dawn")
    for target in ("one.md", "two.md"):
        (link := notes.root / "CLAUDE.md").unlink(missing_ok=True)
        link.symlink_to(target)
        notes.sync(link)
    (table := notes.root / "t.jsonl").write_text(json.dumps({"text": "x", "meta": {"n": 10**24}}))
    notes.sync(table)
    assert notes.hits().keys() == {"feed at dawn", "x"}


def test_a_file_that_is_too_large_for_the_server_is_named_and_the_rest_go_on(notes, start_server):
    notes.where = "--addr", start_server().url
    notes.write("CLAUDE.md", *[f"{number} {'straw ' * 200}" for number in range(1000)])
    notes.write("README.md", "the gate squeaks")
    done = notes.run()
    assert (done.returncode, "CLAUDE.md: the body is too large" in done.stderr) == (1, True)
    assert notes.hits().keys() == {"the gate squeaks"}


def test_the_decision_in_force_comes_before_those_that_are_over(notes):
    for name, status, day, text in (
        ("Oak", "Superseded", "2021-05-01", "Fences are built of oak."),
        ("Wire", "Rejected", "2022-05-01", "Fences are built of wire."),
        ("Larch", "Accepted", "2023-05-01", "Larch is what fences are built from now on."),
    ):
        record = f"# {name}\n\nStatus: {status}\n\nDate: {day}\n\n{text}\n"
        (notes.root / f"{name}.md").write_text(record)
    notes.sync()
    first, *others = notes.hits(query="what are fences built of?").values()
    assert first.source == "Larch.md"
    assert {hit.newer for hit in others} <= {None, first.id}
    assert (
        next(iter(notes.hits(query="why did we reject wire fences?").values())).source == "Wire.md"
    )


def test_a_teammate_needs_only_a_key_and_gets_only_its_rights(notes, start_server, tmp_path):
    keys = {
        rights: cli_here(
            "keys", "add", rights[2:], "--db", notes.db, "--graph", "0", rights
        ).stdout.strip()
        for rights in ("--read-only", "--no-forget")
    }
    url = start_server().url
    notes.write("README.md", "the gate squeaks")
    for command in ("sync", "import"):
        for key, graph in ((keys["--read-only"], "0"), (keys["--no-forget"], "other")):
            done = cli_here(
                command, str(notes.root), "--addr", url, "--api-key", key, "--graph", graph
            )
            assert (done.returncode, "this key" in done.stderr) == (1, True)
    notes.where = "--addr", url, "--api-key", keys["--no-forget"]
    notes.sync()
    notes.write("README.md", "nothing like it")
    assert "may not erase" in notes.run().stderr
    # Nor may it hand a fact over to sync, which a later sync could then take away.
    notes.remember("the roof is tin", source="README.md")
    notes.write("README.md", "the gate squeaks", "the roof is tin")
    assert "may not erase" in notes.run().stderr
    cli_here("forget", "the roof is tin", "--db", notes.db)
    assert notes.hits().keys() == {"the gate squeaks"}


def test_an_import_in_many_parts_gives_a_server_what_it_gives_a_store(db, start_server, tmp_path):
    with fraise.open(source := str(tmp_path / "source.db")) as memory:
        first = memory.remember("the flag is red", meta={"n": 1}, vector=[1, 2], pin=True)
        second = memory.remember("the flag is blue", replaces=first)
        memory.remember_many(f"{n} " + "straw " * 20_000 for n in range(12))
        memory.remember("the flag is red", replaces=second)
    export = exported(source)
    (path := tmp_path / "export.jsonl").write_text(export)
    where = str(path), "--addr", start_server().url, "--json"
    counts = [
        json.loads(cli_here("import", *where, *more).stdout)["stored"]
        for more in (["--dry-run"], [], [])
    ]
    assert counts == [15, 15, 0]
    assert exported(db) == export


def test_a_watch_keeps_up_and_outlives_a_fault(notes):
    notes.write("README.md", "the gate squeaks")
    command = [*FRAISE, "sync", str(notes.root), "--watch", "--db", notes.db]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watching:
        try:
            assert b"1 added" in watching.stdout.readline()
            (notes.root / "t.json").write_text('["the roof')
            notes.write("shed/README.md", "the door is oak")
            eventually(lambda: "the door is oak" in notes.hits())
            shutil.rmtree(notes.root / "shed")
            eventually(lambda: notes.hits().keys() == {"the gate squeaks"})
        finally:
            watching.terminate()
        assert b"Traceback" not in watching.communicate()[1]


# It dies at some SQL statement of its run, with each file in a transaction of its own.
DYING = """import os, sys
from fraise._cli import sync
from fraise._cli.main import run
from fraise._store.sqlite import Connection
sync._GROUP_BYTES, left, rows = 1, [int(sys.argv[1])], Connection.rows
def counted(self, *arguments):
    left[0] -= 1
    return rows(self, *arguments) if left[0] else os._exit(9)
Connection.rows = counted
run(sys.argv[2:])"""


@pytest.mark.parametrize("seed", range(2))
def test_after_any_edits_and_kills_the_facts_are_those_of_a_fresh_sync(notes, tmp_path, seed):
    chooser = random.Random(seed)
    lines = [
        f"the {thing} is {colour}"
        for thing in ("gate", "roof", "door")
        for colour in ("red", "tin", "old")
    ]
    by_hand = {lines[0], "written by hand"}
    with fraise.open(notes.db) as memory:
        ids = memory.remember_many(sorted(by_hand))

    def name():
        folder = chooser.choice(["", "a/", "a/b/", "c/"])
        return f"{folder}{chooser.choice(['README', 'Shed', 'notes'])}.md"

    def labelled(hits):
        return {
            text: (hit.source, hit.topics, hit.meta)
            for text, hit in hits.items()
            if text not in by_hand
        }

    for step in range(25):
        for _ in range(chooser.randint(1, 4)):
            held, target = sorted(notes.root.rglob("*.md")), notes.root / name()
            target.parent.mkdir(parents=True, exist_ok=True)
            match (
                chooser.choice(["write", "write", "edit", "move", "delete", "folder"])
                if held
                else "write"
            ):
                case "write":
                    tags = f"---\ntags: [{chooser.choice('xy')}]\n---\n" * chooser.randint(0, 1)
                    target.write_text(
                        tags + "".join(f"- {line}\n" for line in chooser.sample(lines, 3))
                    )
                case "edit":
                    path = chooser.choice(held)
                    path.write_text(
                        path.read_text().replace(*chooser.sample(["red", "tin", "old"], 2), 1)
                    )
                case "move":
                    chooser.choice(held).replace(target)
                case "delete":
                    chooser.choice(held).unlink()
                case "folder" if (notes.root / "a").exists():
                    shutil.rmtree(notes.root / "c", ignore_errors=True)
                    (notes.root / "a").rename(notes.root / "c")
        if step % 6 == 5:
            dying = [
                sys.executable,
                "-c",
                DYING,
                str(chooser.randint(12, 45)),
                "sync",
                str(notes.root),
            ]
            assert subprocess.run([*dying, "--db", notes.db], capture_output=True).returncode in (
                0,
                9,
            )
            continue
        notes.sync()
        fresh = Notes(tmp_path / f"unused{step}", str(tmp_path / f"fresh{step}.db"))
        fresh.sync(notes.root)
        hits = notes.hits()
        assert labelled(hits) == labelled(fresh.hits())
        assert [(hits[text].id, hits[text].source) for text in sorted(by_hand)] == [
            (id_, None) for id_ in ids
        ]
    assert cli_here("check", "--db", notes.db).returncode == 0
