"""Ctrl-C, or a signal's timeout, at any moment leaves the memory usable and whole."""

import gc
import sys
from itertools import count
from pathlib import Path

import pytest
from faults.ledger import assert_sound, rounds
from faults.test_forks import python

import fraise
from fraise._embedding.embedder import Embedder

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


# A connection that is interrupted while it is being made holds no lock, and is left to Python.
@pytest.mark.filterwarnings("ignore:<psycopg.Connection .* deleted while still open")
def test_an_interrupt_at_any_call_of_a_write_leaves_no_lock_behind(any_db):
    """Python can raise an interrupt on entry to any function, so each entry is tried in turn."""

    def interrupt_at(countdown):
        def trace(frame, event, argument):
            is_ours = frame.f_globals["__name__"].startswith(("fraise", "contextlib"))
            if is_ours and frame.f_code.co_name != "<genexpr>" and next(countdown, None) is None:
                raise KeyboardInterrupt

        return trace

    # A notebook keeps tracebacks, and with them whatever their frames refer to.
    kept = []
    with fraise.open(any_db) as memory, fraise.open(any_db) as other:
        memory.remember("first")
        for calls in count():
            sys.settrace(interrupt_at(iter(range(calls))))
            try:
                memory.remember(f"fact {calls}")
                break
            except KeyboardInterrupt as error:
                kept.append(error)
            finally:
                sys.settrace(None)
            other.remember(f"other {calls}", graph=0)
        assert len(kept) > 50
        assert memory.recall("other", top=1000).count == len(kept)
    kept.clear()
    gc.collect()
    assert_sound(any_db)


def test_a_timeout_in_the_model_marks_no_fact_unreadable(db, model, monkeypatch):
    def time_out(*_):
        monkeypatch.undo()
        raise TimeoutError

    with fraise.open(db, model=model) as memory:
        memory.remember("the shed is locked")
        with fraise.open(db) as without_model:
            without_model.remember("the parrot is turquoise")
        monkeypatch.setattr(Embedder, "embed_fact", time_out)
        assert memory.recall(query="what colour is the bird?")[0].value.endswith("turquoise")
