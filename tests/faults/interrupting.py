"""A program whose calls are interrupted at random moments, under load. Run by test_interrupts.py.

Arguments: the store or a server's URL, the model, and how many interrupts.
"""

import faulthandler
import logging
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import fraise

place, model, interrupts = sys.argv[1], sys.argv[2], int(sys.argv[3])
HUNG_SECONDS = 45
# The driver warns when an interrupt cuts its pipeline short. That connection is then closed.
logging.getLogger("psycopg").setLevel(logging.ERROR)


def unraisable(report):
    """Python reports an interrupt that lands in a finaliser instead of raising it. The driver
    complains of a pipeline that was cut short, and Python of a thread whose start was."""
    name = getattr(report.object, "__qualname__", "")
    is_interrupt = report.exc_type in (KeyboardInterrupt, TimeoutError)
    is_unstarted = report.exc_type is KeyError and "thread" in (report.err_msg or "")
    if not (is_interrupt or is_unstarted or name.startswith("BasePipeline.")):
        sys.__unraisablehook__(report)


sys.unraisablehook = unraisable
memory = fraise.FraiseClient(place) if place[:4] == "http" else fraise.open(place, model=model)
memory.remember_many([{"value": f"seed fact {n}", "topics": ["seed"]} for n in range(40)])
expected = [hit.id for hit in memory.recall("seed", "7")]
numbers, stop, acknowledged = count(), threading.Event(), []
chance, armed = random.Random(0), None


def write():
    acknowledged.append(memory.remember(f"kept {next(numbers)}", graph="kept"))


def write_pair():
    number = next(numbers)
    memory.remember_many({"value": f"pair {number}", "graph": side} for side in ("left", "right"))


def erase_several():
    """On PostgreSQL, these rows go to the server together."""
    topic = f"batch{next(numbers)}"
    memory.remember_many(
        {"value": f"{topic} {n}", "topics": [topic], "graph": "gone"} for n in "ab"
    )
    memory.forget(topics=[topic], graph="gone")


def read():
    found = memory.recall("seed", "7")
    assert ([hit.id for hit in found], found.degraded) == (expected, None), (found, expected)


def search():
    memory.recall("seed", "7")


def follow():
    memory.recall("kept", graph="kept")


def erase():
    memory.forget(id=memory.remember(f"passing {next(numbers)}", graph="gone"), graph="gone")


def load():
    """Another thread's interrupt must not even cost it an error."""
    while not stop.wait(0.003):
        write()
        read()


def on_alarm(*_):
    global armed
    if armed:
        kind, armed = armed, None
        raise kind


def seconds_of(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


signal.signal(signal.SIGALRM, on_alarm)
calls = [
    (call, seconds_of(call)) for call in (write, write_pair, search, follow, erase, erase_several)
]
threads = ThreadPoolExecutor(2)
others = [threads.submit(load) for _ in range(2)]
# A notebook keeps the last traceback, and with it whatever its frames had borrowed.
tracebacks = []
try:
    for _ in range(interrupts):
        faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
        call, seconds = chance.choice(calls)
        try:
            armed = kind = chance.choice([KeyboardInterrupt, TimeoutError])
            signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, min(2 * seconds, 0.02)))
            while armed:
                call()
        except (KeyboardInterrupt, TimeoutError, fraise.FraiseError) as error:
            # A library may take a TimeoutError for its own failure, but never Ctrl-C.
            if armed or (kind is KeyboardInterrupt and isinstance(error, fraise.FraiseError)):
                raise
            tracebacks[:] = [*tracebacks[-20:], error]
        read()
        write()
finally:
    stop.set()
for other in others:
    other.result()

held, page = set(), memory.recall(graph="kept", since="1d", top=1000)
while page:
    held.update(hit.id for hit in page)
    page = memory.recall(graph="kept", since="1d", top=1000, after=page[-1].id)
assert held >= set(acknowledged), "an acknowledged write is lost"
halves = [memory.describe(graph=side).facts for side in ("left", "right")]
assert halves[0] == halves[1], f"a batch is half-written: {halves}"
print(f"{interrupts} interrupts, {len(acknowledged)} acknowledged")
