"""Which graph a command uses: --project, with real git, and FRAISE_GRAPH."""

import os
import re
import shutil
import subprocess

import pytest
from support import cli, cli_here, move_home

import fraise
from fraise._core.projects import graph_of
from fraise._fql import render_graph

SITE = "github.com/acme/site"


@pytest.fixture(autouse=True)
def _own_folders(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FRAISE_DB", db)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    move_home(monkeypatch, tmp_path / "home")


def git(folder, *arguments):
    settings = ["user.name=t", "user.email=t@example.org", "protocol.file.allow=always"]
    flags = [part for setting in settings for part in ("-c", setting)]
    subprocess.run(["git", *flags, *arguments], cwd=folder, check=True, capture_output=True)


def repository(folder, url=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "first")
    if url:
        git(folder, "remote", "add", "origin", url)
    return folder


def test_every_form_of_a_remote_is_one_name_with_no_credentials(tmp_path):
    clone = repository(tmp_path / "clone", "x")
    forms = {
        SITE: [
            *(
                "git@github.com:acme/site.git",
                "github.com:/acme/site",
                "git://github.com/acme/site",
            ),
            *("https://GitHub.com/Acme/Site.git/", "ssh://git@ssh.github.com:443/acme/site.git"),
            *(f"https://{who}@{SITE}" for who in ("hush", "a:hush", "a@b.c:hu/s@h#?;", "a:hush/")),
            *(f"https://{SITE}.git{end}" for end in ("?token=hush", "?t=a@hush/b", "#hush")),
            f"gcrypt::https://a:hush@{SITE}",
        ],
        "dev.azure.com/acme/web/site": [
            "git@ssh.dev.azure.com:v3/acme/web/site",
            "https://acme@dev.azure.com/acme/web/_git/site",
        ],
    }
    for name, urls in forms.items():
        for url in urls:
            git(clone, "remote", "set-url", "origin", url)
            assert graph_of(clone, records=False) == name, url
    odd = ["https://a:hush@host", "https://a:hush@host/", "ssh://a:hush@[::1]:22/site"]
    odd += [f"https://{host}/@acme/site" for host in ("one.org", "two.org")]
    odd += [f"https://host/{'long' * 50}{end}" for end in "ab"] + ["https://10.0.0.1/a b"]
    names = set()
    for url in odd:
        git(clone, "remote", "set-url", "origin", url)
        names.add(name := graph_of(clone, records=False))
        assert "hush" not in name
        assert len(name) <= 128
    assert len(names) == len(odd) - 1  # The first two name no repository.


@pytest.mark.parametrize("url", [None, f"https://{SITE}"])
def test_a_project_is_the_same_from_all_of_its_folders(tmp_path, url):
    main, library = repository(tmp_path / "site", url), repository(tmp_path / "library")
    (main / "src/deep").mkdir(parents=True)
    git(main, "worktree", "add", "../branch")
    git(main, "submodule", "add", str(library), "vendor")
    git(tmp_path, "clone", str(main), "second")
    git(tmp_path, "clone", main.as_uri(), "third")
    for clone in ("second", "third") if url else ():
        git(tmp_path / clone, "remote", "set-url", "origin", "git@github.com:acme/site.git")
    [name] = {
        graph_of(tmp_path / at) for at in ("site", "site/src/deep", "branch", "second", "third")
    }
    assert re.fullmatch(SITE if url else "site-[0-9a-f]{8}", name)
    assert graph_of(main / "vendor") == graph_of(library) != name


def test_unrelated_folders_differ_whatever_their_names(tmp_path):
    folders = [repository(tmp_path / side / "site") for side in "ab"]
    for name in ("c/site", "d/site", "me", "7", "it's a @b", "项目", "...x", "x" * 200, "y" * 200):
        folders.append(tmp_path / name)
        folders[-1].mkdir(parents=True)
    names = {graph_of(folder) for folder in folders}
    assert len(names - {"me"}) == len(folders)
    assert all(render_graph(name) == f"@{name}" and len(name) <= 128 for name in names)


def run(*arguments):
    done = (cli if arguments[0] == "export" else cli_here)(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_project_stands_for_graph(tmp_path, monkeypatch):
    monkeypatch.chdir(repository(tmp_path / "site", f"https://{SITE}"))
    monkeypatch.setenv("FRAISE_GRAPH", "other")
    run("--project", "remember", "Ilse keeps bees")
    for command in (["recall", "bees"], ["brief"], ["q", "recall bees"], ["export"]):
        assert "Ilse" in run(*command, "--project")
        assert "Ilse" in run(*command, "--graph", SITE)
    for both in (["recall", "x", "--graph=a"], ["recall@a", "x"], ["explain", "recall@a", "x"]):
        assert "leave one out" in cli_here(*both, "--project").stderr
    run("keys", "add", "agent", "--project", "--graph=me")
    assert f"me {SITE}" in run("keys", "list")
    run("forget", "all:true", "--project")
    assert run("graphs") == ""


def test_the_variable_is_only_a_default(tmp_path, monkeypatch):
    run("remember", "in zero")
    run("export", "zero.jsonl")
    run("forget@0", "all:true")
    (tmp_path / "notes.txt").write_text("from a note\n")
    monkeypatch.setenv("FRAISE_GRAPH", "farm")
    run("remember", "Ilse keeps bees")
    run("q", "remember@bob 'Bob keeps goats'")
    run("import", "zero.jsonl", "notes.txt")
    with fraise.open() as memory:
        memory.remember("from Python")
        memory.remember_many(["in a batch"])
        assert memory.recall("bees")
        assert memory.recall("zero", graph=0)
        with pytest.raises(fraise.FraiseError):
            memory.forget(all=True)
    assert "spelled out" in cli_here("forget", "all:true").stderr
    assert sorted(run("graphs").splitlines()) == ["0\t1", "bob\t1", "farm\t4"]
    assert "in zero" in run("recall", "zero", "--graph=0")
    assert "goats" in run("export", "--all")
    assert "goats" not in run("export")
    monkeypatch.setenv("FRAISE_GRAPH", "g" * 129)
    assert "FRAISE_GRAPH takes" in cli_here("describe").stderr


def test_a_project_keeps_its_graph_when_its_remote_or_folder_changes(tmp_path):
    app = repository(tmp_path / "app")
    first = graph_of(app)
    git(app, "remote", "add", "origin", "https://example.org/acme/app")
    assert graph_of(app) == first
    git(app, "remote", "set-url", "origin", "https://example.org/acme/shop")
    assert graph_of(app.rename(tmp_path / "moved")) == first
    assert graph_of(repository(tmp_path / "second clone", "git@example.org:acme/shop")) == first
    assert graph_of(repository(tmp_path / "app")) != first


def test_clones_and_copies_of_a_template_part_ways(tmp_path):
    template = "https://example.org/acme/starter"
    one, two = (repository(tmp_path / name, template) for name in ("one", "two"))
    assert graph_of(one) == graph_of(two)
    for clone in (one, two):
        git(clone, "remote", "set-url", "origin", f"https://example.org/acme/{clone.name}")
    local = repository(tmp_path / "local")
    graphs = [graph_of(folder) for folder in (one, two, local)]
    graphs.append(graph_of(repository(tmp_path / "three", template)))
    graphs.append(graph_of(shutil.copytree(local, tmp_path / "copy")))
    assert len(set(graphs)) == 5


def test_the_doctor_finds_memory_from_before_the_first_push(tmp_path, monkeypatch):
    monkeypatch.chdir(app := repository(tmp_path / "app"))
    cli_here("remember", "never deploy on Fridays", "--graph", graph_of(app, records=False))
    git(app, "remote", "add", "origin", "https://example.org/acme/app")
    doctor = cli_here("doctor")
    assert (doctor.returncode, "holds this project's earlier memory" in doctor.stdout) == (1, True)


def test_the_project_is_the_default_once_an_agent_is_set_up(tmp_path, monkeypatch, db):
    monkeypatch.chdir(repository(tmp_path / "clone", f"https://{SITE}"))
    cli_here("remember", "before set-up")
    cli_here("setup", "codex")
    assert SITE in cli_here("remember", "after set-up").stderr
    cli_here("remember", "chosen by hand", "--graph", "0")
    assert not cli_here("remember", "in another store", "--db", db + "2").stderr
    assert cli_here("forget", "all:true").returncode == 2
    monkeypatch.chdir(tmp_path)
    cli_here("remember", "outside git")
    assert cli_here("graphs").stdout == f"0\t3\n{SITE}\t1\n"
