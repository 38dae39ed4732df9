"""A question's day is the asker's, by every way of asking."""

import asyncio
import json
import os
import subprocess
import sys

import httpx2
import pytest

import fraise

ZONE = "Pacific/Auckland"
QUESTION = "rehearsal on 18 March 2026"
RECALL = f"recall '{QUESTION}'"
THERE, IN_UTC = "rehearsal: strings", "rehearsal: brass"


@pytest.fixture(autouse=True)
def _rehearsals(memory):
    for day, section in enumerate(("wind", "strings", "brass"), 17):
        memory.remember(f"rehearsal: {section}", said=f"2026-03-{day}T08:00:00+13:00")


def first(memory):
    with memory:
        return memory.recall(query=QUESTION)[0].value


async def first_awaited(memory):
    async with memory:
        return (await memory.recall(query=QUESTION))[0].value


def command(*arguments, **variables):
    line = [sys.executable, "-m", "fraise", *arguments]
    return subprocess.run(line, env=os.environ | variables, capture_output=True, text=True)


def first_printed(*arguments, **variables):
    printed = command("recall", QUESTION, "--json", *arguments, **variables).stdout
    return json.loads(printed)["results"]["hits"][0]["value"]


def test_in_process(db):
    assert first(fraise.open(db)) == first(fraise.open(db, timezone="-05:00")) == IN_UTC
    assert first(fraise.open(db, timezone=ZONE)) == THERE
    assert asyncio.run(first_awaited(fraise.open_async(db, timezone="+13:00"))) == THERE


def test_on_the_command_line(db, tmp_path):
    (config := tmp_path / "zone.toml").write_text(f'[engine]\ntimezone = "{ZONE}"')
    assert first_printed("--db", db, "--config", str(config)) == THERE
    assert first_printed("--db", db, FRAISE_TIMEZONE=ZONE) == THERE
    assert first_printed("--db", db, TZ="NZT-13") == THERE
    assert first_printed("--db", db, "--timezone", "-05:00", TZ=ZONE) == IN_UTC
    # As on a machine that has no zones of its own.
    assert first_printed("--db", db, TZ=ZONE, PYTHONTZPATH="") == THERE


def test_a_servers_caller_sends_its_own(start_server):
    url = start_server().url
    assert first(fraise.FraiseClient(url)) == first_printed("--addr", url) == IN_UTC
    assert first_printed("--addr", url, TZ=ZONE) == THERE
    assert first(fraise.FraiseClient(url, timezone=ZONE)) == THERE
    assert asyncio.run(first_awaited(fraise.AsyncFraiseClient(url, timezone=ZONE))) == THERE
    assert first_printed("--addr", url, "--timezone", ZONE) == THERE
    for route in (f"{url}/api/v1/q", f"{url}/api/v1/explain"):
        answer = httpx2.post(route, json={"query": RECALL, "timezone": ZONE}, trust_env=False)
        assert answer.json()["results"]["hits"][0]["value"] == THERE
        refusal = httpx2.post(route, json={"query": RECALL, "timezone": "Mu"}, trust_env=False)
        assert refusal.status_code == 400
        assert refusal.json()["error"].startswith("timezone takes an IANA name")


def test_a_server_has_its_own_zone(start_server):
    url = start_server("--timezone", ZONE).url
    assert first(fraise.FraiseClient(url)) == THERE
    assert first(fraise.FraiseClient(url, timezone="UTC")) == IN_UTC


def test_bare_dates_in_fql_stay_utc(db):
    with fraise.open(db, timezone=ZONE) as memory:
        assert [hit.value for hit in memory.recall(since="2026-03-18")] == [IN_UTC]


@pytest.mark.parametrize("name", ["Atlantis", "Europe", "+25:00", "../UTC", "a" * 300, "", 13])
def test_what_is_not_a_zone(db, name):
    with pytest.raises(fraise.FraiseQueryError, match="timezone takes an IANA name"):
        fraise.open(db, timezone=name)


def test_a_flag_that_is_not_a_zone():
    assert "--timezone takes an IANA name" in command("recall", "x", "--timezone", "Mu").stderr


@pytest.mark.parametrize("verb", ["recall rehearsal", "describe", "forget source:diary"])
@pytest.mark.parametrize(
    ("window", "problem"),
    [
        ("since:2026-04-01 until:2026-03-01", "is later than"),
        ("since:1d until:7d", "is later than"),
        ("since:2026-03-18 until:2026-03-18", "is the same instant as"),
    ],
)
def test_a_window_that_holds_nothing_warns(memory, verb, window, problem):
    with pytest.warns(fraise.FraiseWarning, match=f"since: {problem} until:"):
        memory.query(f"{verb} {window}")
