"""Ctrl-C, or a signal's timeout, at any moment leaves the memory usable and whole."""

import signal
from pathlib import Path

import psycopg
import pytest
from faults.ledger import assert_sound, rounds
from faults.test_forks import python

import fraise
from fraise._embedding.embedder import Embedder
from fraise._interrupts import pass_on
from fraise._store.postgres_pool import Connection

INTERRUPTING = Path(__file__).with_name("interrupting.py")


def interrupt(place, model, times):
    print(python(INTERRUPTING, place, model, times, seconds=120 + times))


def test_interrupts_under_load(any_db):
    interrupt(any_db, "none", rounds(100, 5000))
    assert_sound(any_db)


def test_interrupts_of_a_store_in_memory():
    interrupt(":memory:", "none", rounds(100, 5000))


def test_interrupts_with_the_model(db, model):
    interrupt(db, model, rounds(20, 1000))
    assert_sound(db)


def test_interrupts_of_a_client(start_server):
    interrupt(start_server().url, "none", rounds(30, 1000))


def test_a_timeout_in_the_model_is_the_callers_and_marks_no_fact_unreadable(db, model, monkeypatch):
    def time_out(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGUSR1, time_out)
    try:
        with fraise.open(db, model=model) as memory:
            memory.remember("the shed is locked")
            with fraise.open(db) as without_model:
                without_model.remember("the parrot is turquoise")
            with monkeypatch.context() as patch, pytest.raises(TimeoutError):
                patch.setattr(
                    Embedder, "embed_fact", lambda *_: signal.raise_signal(signal.SIGUSR1)
                )
                memory.recall(query="what colour is the bird?")
            assert memory.recall(query="what colour is the bird?")[0].value.endswith("turquoise")
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_a_timeout_that_the_driver_takes_for_a_lost_connection_is_passed_on(postgres, monkeypatch):
    def time_out(*_):
        raise TimeoutError

    begin = Connection.begin

    def interrupted(*_):
        monkeypatch.setattr(Connection, "begin", begin)
        try:
            signal.raise_signal(signal.SIGUSR1)
        except OSError as error:
            raise psycopg.OperationalError("connection socket closed") from error

    before = signal.signal(signal.SIGUSR1, time_out)
    try:
        with fraise.open(postgres.new_database(), model="none") as memory:
            memory.remember("the parrot is turquoise")
            monkeypatch.setattr(Connection, "begin", interrupted)
            with pytest.raises(TimeoutError):
                memory.recall("parrot")
            assert memory.recall("parrot").count == 1
    finally:
        signal.signal(signal.SIGUSR1, before)


def test_an_interrupt_that_a_failed_clean_up_hides_is_passed_on_but_not_the_callers_own():
    def library(interrupted):
        try:
            if interrupted:
                raise KeyboardInterrupt
        finally:
            raise OSError("cannot clean up")

    def call(interrupted):
        try:
            library(interrupted)
        except OSError as error:
            pass_on(error)
        return "its own failure"

    with pytest.raises(KeyboardInterrupt):
        call(interrupted=True)
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        assert call(interrupted=False) == "its own failure"
