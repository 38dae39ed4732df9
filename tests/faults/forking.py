"""A program that forks at random moments while its threads use a memory. Run by test_forks.py.

Arguments: the store or a server's URL, the model, and how many forks. It prints what it counted.
"""

import asyncio
import faulthandler
import json
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import fraise

place, model, forks = sys.argv[1], sys.argv[2], int(sys.argv[3])
AT_ONCE, HUNG_SECONDS = 3, 90


def connect():
    return fraise.FraiseClient(place) if place[:4] == "http" else fraise.open(place, model=model)


def connect_async():
    remote = place[:4] == "http"
    return fraise.AsyncFraiseClient(place) if remote else fraise.open_async(place, model=model)


memory, awaited, stop = connect(), connect_async(), threading.Event()
memory.remember_many([f"seed fact {number}" for number in range(40)])


def write():
    acknowledged = []
    while not stop.wait(0.002):
        acknowledged.append(memory.remember(f"parent {len(acknowledged)}", graph="parent"))
    return acknowledged


def read():
    while not stop.is_set():
        assert memory.recall("seed", top=30).count == 30
        assert asyncio.run(awaited.describe()).facts == 40


def churn():
    for number in count():
        with connect() as own:
            own.forget(id=own.remember(f"passing {number}", graph="churn"), graph="churn")
        if stop.wait(0.01):
            return


def child(number):
    """Each kind of handle writes, and the child then leaves by the ordinary way out."""
    faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
    assert memory.recall("seed").count == 10
    memory.remember(f"inherited {number}", graph="children")
    asyncio.run(awaited.remember(f"awaited {number}", graph="children"))
    with connect() as own:
        assert own.recall("seed").count == 10
        own.remember(f"own {number}", graph="children")
    sys.exit(0)


def wait_for(pid):
    assert os.waitpid(pid, 0)[1] == 0, "a child failed or hung"


threads = ThreadPoolExecutor(3)
load = [threads.submit(work) for work in (write, read, churn)]
chance, parent, children = random.Random(0), os.getpid(), []
try:
    for number in range(forks):
        time.sleep(chance.uniform(0, 0.01))
        if not (pid := os.fork()):
            child(number)
        children.append(pid)
        if len(children) == AT_ONCE:
            wait_for(children.pop(0))
finally:
    if os.getpid() == parent:
        stop.set()
acknowledged, *_ = [future.result() for future in load]
# The last children are still writing when the parent lets go of the store.
memory.close()
asyncio.run(awaited.close())
for pid in children:
    wait_for(pid)
print(json.dumps({"parent": len(acknowledged), "children": 3 * forks}))
