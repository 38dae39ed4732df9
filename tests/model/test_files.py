"""Getting a model's files from a mirror on loopback, and converting a small, random BERT."""

import hashlib
import json
import math
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from support import cli

from fraise._embedding import Loader, bert, files

WIDTH, HEADS, WIDE, NAME = 16, 2, 32, "someone/small"
CONFIG = {
    "model_type": "bert",
    "hidden_size": WIDTH,
    "num_attention_heads": HEADS,
    "num_hidden_layers": 1,
}
LAYER = "encoder.layer.0"


@pytest.fixture(autouse=True)
def _own_assets(model, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.fixture(scope="module")
def weights():
    shapes = {
        "embeddings.word_embeddings.weight": (30522, WIDTH),
        "embeddings.position_embeddings.weight": (512, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    parts = {f"{LAYER}.attention.self.{part}": (WIDTH, WIDTH) for part in ("query", "key", "value")}
    parts[f"{LAYER}.attention.output.dense"] = (WIDTH, WIDTH)
    parts[f"{LAYER}.intermediate.dense"] = (WIDE, WIDTH)
    parts[f"{LAYER}.output.dense"] = (WIDTH, WIDE)
    for place in ("embeddings", f"{LAYER}.attention.output", f"{LAYER}.output"):
        parts[f"{place}.LayerNorm"] = (WIDTH,)
    for name, shape in parts.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.5, shape).astype("<f4") for name, shape in shapes.items()}


@pytest.fixture
def folder(tmp_path, model, weights):
    index, start = {}, 0
    for name, array in weights.items():
        span = [start, start := start + array.nbytes]
        index[f"bert.{name}"] = {"dtype": "F32", "shape": array.shape, "data_offsets": span}
    head = json.dumps(index).encode()
    data = b"".join(array.tobytes() for array in weights.values())
    (made := tmp_path / "small").mkdir()
    (made / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + data)
    (made / "config.json").write_text(json.dumps(CONFIG))
    (made / "tokenizer.json").write_bytes(files.find(model).tokenizer.read_bytes())
    return made


@pytest.fixture
def mirror(folder, tmp_path, db):
    """It serves the folder, and its 404 has no X-Error-Code. Yields a command that uses it."""
    asked = []

    class Mirror(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(f"{self.command} {self.path}")
            file = folder.joinpath(*self.path.split("/")[5:])
            data = file.read_bytes() if file.is_file() else b""
            self.send_response(200 if data else 404)
            self.send_header("Content-Length", str(len(data)))
            if data:
                self.send_header("X-Repo-Commit", "a" * 40)
                self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
            self.end_headers()
            return data

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        env = {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
        }

        def embed():
            asked.clear()
            return cli("embed", "--db", db, "--embedder", NAME, env=env), asked

        yield embed
        server.shutdown()


def by_the_book(weights, ids):
    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normal(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    words, places, segments = list(weights.values())[:3]
    x = normal(words[ids] + places[: len(ids)] + segments[0], "embeddings")
    heads = [
        np.split(linear(x, f"{LAYER}.attention.self.{part}"), HEADS, axis=1)
        for part in ("query", "key", "value")
    ]
    mixed = []
    for query, key, value in zip(*heads, strict=True):
        scores = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
        mixed.append(scores / scores.sum(1, keepdims=True) @ value)
    name = f"{LAYER}.attention.output"
    x = normal(x + linear(np.hstack(mixed), f"{name}.dense"), name)
    wide = linear(x, f"{LAYER}.intermediate.dense")
    wide *= (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    return normal(x + linear(wide, f"{LAYER}.output.dense"), f"{LAYER}.output")


def test_the_converted_network_computes_bert(folder, weights):
    ids = list(range(2000, 2020))
    outputs = Loader(str(folder)).load()._run(ids, is_query=False)[1]
    assert np.abs(outputs - by_the_book(weights, [101, *ids, 102])[1:-1]).mean() < 0.02


def test_processes_that_convert_at_once_leave_one_whole_file(folder, tmp_path):
    program = f"""from fraise._embedding import files
import hashlib
print(hashlib.sha256(files.find({str(folder)!r}).network.read_bytes()).hexdigest())"""
    command = [sys.executable, "-c", program]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    hashes = {racer.communicate()[0].strip() for racer in racers}
    [kept] = (tmp_path / "assets" / "fraise").iterdir()
    assert hashes == {hashlib.sha256(kept.read_bytes()).hexdigest()}


@pytest.mark.parametrize(
    ("file", "content", "says"),
    [
        ("small/config.json", '{"model_type": "mpnet"}', "only plain BERT"),
        ("small/config.json", "[", "mend or delete"),
        ("small/config_sentence_transformers.json", '{"prompts": {"query": 1}}', "prompts"),
        ("small/model.safetensors", "cut short", "not a whole BERT"),
        ("assets", "in the way", "HF_ASSETS_CACHE"),
    ],
)
def test_what_cannot_be_converted_says_why(folder, tmp_path, file, content, says):
    (tmp_path / file).write_text(content)
    loader = Loader(str(folder))
    assert loader.load() is None
    assert says in loader.failure


def test_a_mirrors_bare_404_does_not_end_the_search(mirror, tmp_path, monkeypatch):
    assert mirror()[0].returncode == 0
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    assert files.is_available(NAME)

    # As another program leaves the cache, when it fetches only what it needs.
    next((tmp_path / "hub").glob("*/snapshots/*/config.json")).unlink()
    assert not files.is_available(NAME)
    assert mirror()[0].returncode == 0
    monkeypatch.setattr(files, "_download", lambda *_: pytest.fail("it asked the hub"))
    assert files.find(NAME).network.is_file()


def test_another_architecture_is_refused_before_its_weights_are_fetched(mirror, folder):
    (folder / "config.json").write_text('{"model_type": "mpnet"}')
    done, asked = mirror()
    assert ("only plain BERT" in done.stderr, "Traceback" in done.stderr) == (True, False)
    assert not any(line.startswith("GET") and "safetensors" in line for line in asked)


def test_weights_beside_the_network_are_fetched_and_are_part_of_it(mirror, folder, weights):
    field, graph = bert._field, bert.Graph()
    table = weights["embeddings.word_embeddings.weight"]
    apart = field(13, field(1, "location") + field(2, "model.onnx_data")) + field(14, 1)
    shape = b"".join(field(1, size) for size in table.shape)
    graph._fields.append(field(5, shape + field(2, bert.FLOAT) + field(8, "table") + apart))
    network = graph.file(graph.apply("Gather", "table", graph.ids), WIDTH)
    (folder / "onnx").mkdir()
    (folder / "onnx/model.onnx").write_bytes(b"".join(network))
    (folder / "onnx/model.onnx_data").write_bytes(table.tobytes())
    done, _ = mirror()
    assert (done.returncode, done.stderr) == (0, "")

    before = Loader(str(folder)).load().fingerprint
    (folder / "onnx/model.onnx_data").write_bytes((-table).tobytes())
    assert Loader(f"{folder}{os.sep}..{os.sep}small").load().fingerprint != before


def test_the_optimised_network_is_kept_and_only_ever_saves_time(model, tmp_path, monkeypatch):
    from fraise._embedding.embedder import Embedder

    def read():
        return Embedder(model, files.find(model)).embed_query("the parrot").vector.tolist()

    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
    first = read()
    [kept] = (tmp_path / "assets").rglob("*.onnx")
    whole, written = kept.read_bytes(), kept.stat().st_mtime_ns
    assert (read(), kept.stat().st_mtime_ns) == (first, written)
    for damaged in (whole[: len(whole) // 2], whole[: 3 << 20] + bytes(1 << 20) + whole[4 << 20 :]):
        kept.write_bytes(damaged)
        assert read() == first
        [kept] = kept.parent.iterdir()
        assert kept.stat().st_size == len(whole)
    monkeypatch.setenv("HF_ASSETS_CACHE", __file__)  # No folder can be made there.
    assert read() == first
