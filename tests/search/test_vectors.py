"""Searching compact codes finds what an exact search finds."""

import threading

import numpy as np
import pytest

from fraise._core import background
from fraise._index import ivf
from fraise._index.quantisation import QueryVector, quantise
from fraise._index.vectors import Vectors

COUNT, DIMENSION = 24_000, 128


@pytest.fixture(autouse=True)
def _no_delay(monkeypatch):
    monkeypatch.setattr(background, "_DELAY_SECONDS", 0)


def clustered(random, count):
    centres = np.random.default_rng(0).normal(size=(200, DIMENSION))
    # Far from the origin, where plain signs would all be alike.
    points = (
        5 + centres[random.integers(200, size=count)] + 0.6 * random.normal(size=(count, DIMENSION))
    )
    return points.astype(np.float32)


def filled(points):
    vectors = Vectors()
    vectors.put(np.arange(len(points)), quantise(points))
    return vectors


def share_found(vectors, points, queries, allowed=None):
    found = 0
    for query in queries:
        exact = np.linalg.norm(points - query, axis=1)
        wanted = np.argsort(exact if allowed is None else np.where(allowed, exact, np.inf))[:10]
        rows, distances = vectors.near(QueryVector.of(query), 40, allowed)
        assert allowed is None or allowed[rows].all()
        assert len(set(rows)) == len(rows)
        found += len(set(rows[np.argsort(distances)[:40]]) & set(wanted))
    return found / (10 * len(queries))


def build_ivf_lists(vectors, query):
    vectors.near(QueryVector.of(query), 40, None)
    for thread in threading.enumerate():
        if thread.name == background.THREAD:
            thread.join()
    return vectors._ivf


@pytest.mark.parametrize("share_allowed", [None, 0.99, 0.6, 0.2, 0.001])
def test_the_nearest_are_found_under_any_filter(share_allowed):
    random = np.random.default_rng(1)
    points = clustered(random, COUNT)
    allowed = share_allowed and random.random(COUNT) < share_allowed
    assert share_found(filled(points), points, clustered(random, 10), allowed) >= 0.95


def test_a_filter_that_excludes_just_the_neighbourhood_still_gets_hits():
    points = clustered(np.random.default_rng(2), COUNT)
    exact = np.linalg.norm(points - points[0], axis=1)
    allowed = exact > np.quantile(exact, 0.09)
    vectors = filled(points)
    rows, _ = vectors.near(QueryVector.of(points[0]), 40, allowed)
    assert len(rows) >= 40
    assert allowed[rows].all()


def test_ivf_lists_find_the_nearest_and_what_was_added_or_moved_since(monkeypatch):
    random = np.random.default_rng(3)
    points, queries = clustered(random, COUNT), clustered(random, 20)
    without = filled(points)
    monkeypatch.setattr("fraise._index.vectors._MIN_IVF", 1000)
    monkeypatch.setattr(ivf, "_MIN_SCANNED", 1000)
    vectors = filled(points)
    assert build_ivf_lists(vectors, queries[0]) is not None
    assert share_found(vectors, points, queries) >= 0.95
    # A long answer does not use the lists.
    probe = QueryVector.of(queries[0])
    assert np.array_equal(vectors.near(probe, 1000, None)[0], without.near(probe, 1000, None)[0])
    for row, query in ((7, queries[0]), (COUNT, queries[1])):
        vectors.put(np.array([row]), quantise(query[None]))
        rows, distances = vectors.near(QueryVector.of(query), 10, None)
        assert rows[distances.argmin()] == row


def test_ivf_lists_find_the_nearest_that_a_filter_keeps(monkeypatch):
    random = np.random.default_rng(6)
    points, queries = clustered(random, COUNT), clustered(random, 12)
    without = filled(points)
    monkeypatch.setattr("fraise._index.vectors._MIN_IVF", 1000)
    monkeypatch.setattr(ivf, "_MIN_SCANNED", 1000)
    vectors, probe = filled(points[:-100]), QueryVector.of(queries[0])
    assert build_ivf_lists(vectors, queries[0]) is not None
    vectors.put(np.arange(COUNT - 100, COUNT), quantise(points[-100:]))
    for share in (0.99, 0.33, 0.002):
        assert share_found(vectors, points, queries, random.random(COUNT) < share) >= 0.95
    assert not len(vectors.near(probe, 40, np.zeros(COUNT, bool))[0])
    # The nearest lists hold none of these, so the search is as if there were no lists.
    distances = np.linalg.norm(points - queries[0], axis=1)
    far = distances > np.median(distances)
    expected, found = (held.near(probe, 40, far)[0] for held in (without, vectors))
    assert len(found) >= 40
    assert len(set(found) & set(expected)) >= 0.9 * len(expected)


def test_a_large_graph_is_searched_exactly_until_its_thread_starts(monkeypatch):
    monkeypatch.setattr("fraise._index.vectors._MIN_IVF", 1000)
    may_start = threading.Event()
    monkeypatch.setattr(background, "start_later", lambda _: background.start(may_start.wait))
    random = np.random.default_rng(9)
    points, queries = clustered(random, COUNT), clustered(random, 4)
    vectors = filled(points)
    try:
        assert len(vectors.near(QueryVector.of(queries[0]), 40, None)[0]) == COUNT
        assert share_found(vectors, points, queries, random.random(COUNT) < 0.5) == 1
    finally:
        may_start.set()


def test_vectors_without_clusters_get_no_ivf_lists(monkeypatch):
    monkeypatch.setattr("fraise._index.vectors._MIN_IVF", 1000)
    points = np.random.default_rng(4).normal(size=(COUNT, DIMENSION)).astype(np.float32)
    assert build_ivf_lists(filled(points), points[0]) is None


@pytest.mark.parametrize("dimension", [2, 384])
def test_scores_come_from_the_exact_vectors(memory, dimension):
    points = np.random.default_rng(5).normal(size=(200, dimension)).astype(np.float32)
    memory.remember_many({"value": f"point {n}", "vector": p} for n, p in enumerate(points))
    query = points[0] + 0.1
    exact = np.linalg.norm(points - query, axis=1)
    hits = memory.recall(vector=query, top=30)
    assert [hit.value for hit in hits] == [f"point {n}" for n in np.argsort(exact)[:30]]


@pytest.mark.parametrize("spread", [1, 0.01], ids=["apart", "nearly the same"])
def test_a_short_hybrid_list_has_the_exact_scores_of_a_long_one(memory, spread):
    random = np.random.default_rng(8)
    centre, *offsets = random.normal(size=(341, DIMENSION)) / DIMENSION**0.5
    queries, points = np.split(centre + spread * np.array(offsets), [40])
    facts = [{"value": f"point {n} {'tag ' * (n % 4)}", "vector": p} for n, p in enumerate(points)]
    memory.remember_many(facts)
    for query in queries:
        short, long = (memory.recall("tag", vector=query, top=top) for top in (3, 200))
        assert [hit.id for hit in short] == [hit.id for hit in long][:3]
        assert [hit.score for hit in short] == pytest.approx([h.score for h in long][:3], rel=1e-7)


def test_one_huge_component_does_not_hide_the_others(memory):
    points = np.random.default_rng(6).normal(size=(300, DIMENSION))
    points[:, 0] = 2000
    memory.remember_many({"value": f"point {n}", "vector": p} for n, p in enumerate(points))
    assert memory.recall(vector=points[5])[0].value == "point 5"


def test_a_filtered_search_follows_what_was_added_or_moved():
    random = np.random.default_rng(7)
    points, queries = clustered(random, COUNT), clustered(random, 5)
    vectors, allowed = filled(points), np.arange(COUNT + 1) % 4 == 0
    assert share_found(vectors, points, queries, allowed[:-1]) >= 0.95
    for row, query in ((8, queries[0]), (COUNT, queries[1])):
        vectors.put(np.array([row]), quantise(query[None]))
        rows, distances = vectors.near(QueryVector.of(query), 10, allowed)
        assert rows[distances.argmin()] == row
        assert allowed[rows].all()


def test_by_a_vector_alone_age_reorders_only_the_nearest(memory):
    random = np.random.default_rng(10)
    query, *offsets = random.normal(size=(101, DIMENSION)) / DIMENSION**0.5
    unit = offsets / np.linalg.norm(offsets, axis=1, keepdims=True)
    old = [
        {"value": f"old {n}", "vector": query + (0.3 + n / 3000) * offset, "said": "2001-01-01"}
        for n, offset in enumerate(unit)
    ]
    new = [{"value": f"new {gap}", "vector": query + gap * unit[0]} for gap in (0.305, 0.33)]
    memory.remember_many([*old, *new])
    short, long = (memory.recall(vector=query, top=top) for top in (3, 101))
    assert [hit.value for hit in short] == [hit.value for hit in long][:3]
    assert short[0].value == memory.explain(vector=query)[0].value == "new 0.305"
    assert short[1].value == "old 0"
