"""Recall on our own sets has not fallen. `make recall` measures it, and docs/ranking.md has it."""

import pytest

import fraise
from benchmarks.recall import project

# How often the answer is first, and in the top five, and how often unrelated questions get no hits.
# With a model these are a question or two under what is measured, since int8 arithmetic differs
# between processors.
FLOORS = {
    ("project_facts_unseen", "default"): (0.78, 0.91, 0.76),
    ("assistant_chats", "default"): (0.66, 0.86),
    ("assistant_chats", "none"): (0.66, 0.88),
    ("chinese_facts", "none"): (0.5, 0.56, 0.66),
    ("chinese_facts", "multilingual"): (0.7, 0.87),
}


@pytest.mark.parametrize(("name", "embedder"), FLOORS)
def test_recall_has_not_fallen(request, name, embedder):
    fixture = {"default": "model", "multilingual": "multilingual"}.get(embedder)
    with fraise.open(
        ":memory:", model=request.getfixturevalue(fixture) if fixture else "none"
    ) as memory:
        shares = project.measure(memory, name)
    measured, floors = (*shares["all"], *shares.get("unrelated", ())), FLOORS[name, embedder]
    assert all(share >= floor for share, floor in zip(measured, floors, strict=False)), measured
