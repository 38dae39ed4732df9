"""A paced, mixed load on data of a steady size: `python fuzz/soak.py SECONDS`. Needs Linux.

It fails on any refusal, or if the server's memory, threads or files grow once it has warmed up.
"""

import random
import statistics
import sys
import tempfile
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import MODEL, Server, eventually

CLIENTS = 4
PAUSE_SECONDS = 0.05
FACTS_EACH = 200
SAMPLES = 20
ALLOWED_GROWTH = {"MB": 10, "threads": 8, "files": 24}
SUBJECTS = ["the parrot", "Noor", "our billing", "the deploy", "a kettle", "the garden", "Acme"]
EVENTS = ["moved to Lisbon", "was renewed", "failed twice", "turned turquoise", "needs water"]


class Client:
    def __init__(self, server, number):
        self.server, self.graph = server, f"soak{number}"
        self.chance = random.Random(number)
        self.ids = deque()
        self.done = Counter()

    def run(self, until):
        self.batch(FACTS_EACH)
        actions = [self.recall] * 10 + [self.remember] * 4
        actions += [self.batch, self.visit, self.browse, self.mistake, self.mcp]
        while time.monotonic() < until:
            self.chance.choice(actions)()
            while len(self.ids) > FACTS_EACH:
                self.q(f"forget id:{self.ids.popleft()}")
            time.sleep(PAUSE_SECONDS)
        return self.done

    def sentence(self):
        """Each has a word of its own, so that a cache of words with no bound would show."""
        choose = self.chance.choice
        return f"'{choose(SUBJECTS)} {choose(EVENTS)} in case {self.chance.getrandbits(40):x}'"

    def recall(self):
        verb = self.chance.choice(["recall", "explain recall"])
        self.q(f"{verb} {self.sentence()} depth:{self.chance.randrange(3)}")

    def remember(self):
        query = f"remember {self.sentence()} topic:t{self.chance.randrange(20)}"
        self.ids.append(self.q(query)["id"])

    def batch(self, count=5):
        queries = [{"query": f"remember {self.sentence()} thread:chat"} for _ in range(count)]
        written = self.send(f"/api/v1/batch?graph={self.graph}", {"queries": queries})
        self.ids.extend(result["id"] for result in written["results"])

    def visit(self):
        """A graph that comes and goes."""
        graph = f"@guest{self.chance.getrandbits(40)}"
        for query in (f"remember{graph} {self.sentence()}", f"describe{graph}"):
            self.q(query)
        self.q(f"forget{graph} all:true")

    def browse(self):
        paths = [f"/api/v1/export?graph={self.graph}", "/api/v1/graphs", "/api/v1/stats"]
        self.send(self.chance.choice([*paths, "/metrics", "/ui"]))

    def mistake(self):
        self.send("/api/v1/q", {"query": f"recall {self.sentence()} top:0"}, 400)
        self.send(f"/{self.chance.getrandbits(40)}", None, 404)

    def mcp(self):
        call = {"name": "recall", "arguments": {"query": f"recall {self.sentence()}"}}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        assert not self.send(f"/mcp?graph={self.graph}", body)["result"].get("isError")

    def q(self, query):
        return self.send(f"/api/v1/q?graph={self.graph}", {"query": query})

    def send(self, path, body=None, status=200):
        headers = {"Content-Type": "application/json", "Accept": "*/*"}
        reply = self.server.request("POST" if body else "GET", path, body, headers)
        assert reply.status == status, (path, reply.status, reply.body)
        self.done[status] += 1
        return reply.body


def measure(pid):
    process = Path("/proc", str(pid))
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return {
        "MB": round(int(status["VmRSS"].split()[0]) / 1024, 1),
        "threads": int(status["Threads"]),
        "files": len(list((process / "fd").iterdir())),
    }


def soak(server, seconds):
    eventually(lambda: server.request("GET", "/").body["embedder"] == "ready", 600)
    until, samples = time.monotonic() + seconds, []
    with ThreadPoolExecutor(CLIENTS) as threads:
        running = [threads.submit(Client(server, n).run, until) for n in range(CLIENTS)]
        for number in range(1, SAMPLES + 1):
            time.sleep(seconds / SAMPLES)
            samples.append(measure(server.process.pid))
            print(f"{number * seconds // SAMPLES:>5} s {samples[-1]}", flush=True)
        print("answers:", dict(sum((future.result() for future in running), Counter())))
    return samples


def main(seconds):
    with tempfile.TemporaryDirectory(prefix="fraise-soak-") as folder:
        server = Server(Path(folder, "memory.db"), f"--embedder={MODEL}")
        try:
            samples = soak(server, seconds)
        finally:
            server.close()
    quarter, grew = SAMPLES // 4, False
    for name, allowed in ALLOWED_GROWTH.items():
        warm = statistics.median(sample[name] for sample in samples[quarter : 2 * quarter])
        last = statistics.median(sample[name] for sample in samples[-quarter:])
        print(f"{name}: {warm} in the second quarter, {last} in the last; {allowed} more may pass")
        grew |= last - warm > allowed
    return grew


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
