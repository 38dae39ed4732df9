"""Recall in process: text, vectors, hybrid, depth and the built-in model."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from statistics import fmean

import numpy as np

from .. import data, sentences, timing
from ..systems import System
from ..timing import Line
from ..workload import Query
from .job import Job

WANTED_RECALL = 0.95

_FEWEST_TEXT_QUERIES, _TEXT_QUERIES = 100, 5000
# With the warm-ups, seven efforts use up fewer queries than the workload has.
_VECTOR_QUERIES = 200


def text(job: Job) -> list[Line]:
    workload, lines = job.cache.workload(job.size), []
    with job.open() as system:
        for work, asked in (("text", workload.text), ("text, rarer words", workload.rarer)):
            queries = iter(asked)
            timing.warm_up(system.text, queries, job.seconds)
            # Queries differ a hundredfold in cost, so a median of a few would be mostly luck.
            done = timing.run(system.text, islice(queries, _FEWEST_TEXT_QUERIES), math.inf)
            done += timing.run(system.text, islice(queries, _TEXT_QUERIES), job.seconds)
            found = fmean(query.source in hits for query, hits, _ in done)
            lines.append(timing.latencies(work, [taken for *_, taken in done]) | {"found": found})
    return lines


def vector(job: Job) -> list[Line]:
    queries = job.cache.workload(job.size).vector
    lines = []
    with job.open() as system:
        for filtered in (False, True):
            suffix = ", filtered" if filtered else ""
            times, reached = _least_effort(system, iter(queries), filtered, job.seconds)
            lines.append(timing.latencies("vector" + suffix, times) | reached)
            if hasattr(system, "hybrid"):
                search = partial(system.hybrid, filtered=filtered)
                times = [taken for *_, taken in _warm_run(search, reversed(queries), job.seconds)]
                lines.append(timing.latencies("hybrid" + suffix, times) | reached)
    return lines


def depth(job: Job) -> list[Line]:
    topic = data.LARGEST_TOPIC
    words = [query.words for query in job.cache.workload(job.size).text if query.topic == topic]
    scopes = {"plain": "", "topic": f" topic:{topic}", "topic, depth:2": f" topic:{topic} depth:2"}
    with job.open() as system:
        calls = {
            work: (system.recall, [f"recall {each}{scope}" for each in words[at :: len(scopes)]])
            for at, (work, scope) in enumerate(scopes.items())
        }
        return timing.in_turns(calls, job.seconds)


def model(job: Job) -> list[Line]:
    questions = sentences.questions()
    with job.open() as system:
        forward, feeds = _bare_model(system.model, questions)
        calls = {"recall": (system.answer, questions), "bare forward pass": (forward, feeds)}
        return timing.in_turns(calls, job.seconds)


def _least_effort(
    system: System, queries: Iterator[Query], filtered: bool, seconds: float
) -> tuple[list[float], Line]:
    """Times at the first effort that reaches the recall, or else the last; it is left set."""
    for effort in system.efforts:
        system.set_effort(effort)
        done = _warm_run(partial(system.vector, filtered=filtered), queries, seconds)
        recall = fmean(
            _share(query.nearest_in_topic if filtered else query.nearest, hits)
            for query, hits, _ in done
        )
        if recall >= WANTED_RECALL:
            break
    notes = [f"{setting} {value}" for setting, value in effort.items()]
    notes += [f"never reaches {WANTED_RECALL}"] if recall < WANTED_RECALL else []
    return [taken for *_, taken in done], {"recall": recall, "note": ", ".join(notes)}


def _warm_run(
    search: Callable[[Query], list[str]], queries: Iterator[Query], seconds: float
) -> list[tuple[Query, list[str], float]]:
    timing.warm_up(search, queries, seconds)
    return timing.run(search, islice(queries, _VECTOR_QUERIES), seconds)


def _share(exact: list[str], hits: list[str]) -> float:
    return len(set(exact).intersection(hits)) / len(exact)


def _bare_model(name: str, questions: list[str]) -> tuple[Callable[[dict], object], list[dict]]:
    """The network alone, and its inputs for each question, tokenised beforehand."""
    import onnxruntime
    import tokenizers

    from fraise._models.files import find

    files = find(name)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(4, os.cpu_count() or 1)
    # Spinning threads would take the processor from the recalls that are timed in between.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(str(files.network), options)
    tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer))
    tokenizer.padding = tokenizer.truncation = None
    encode = tokenizer.compile().encode
    feeds = [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        for ids in (np.array([list(encode(question).ids)], np.int64) for question in questions)
    ]
    return partial(session.run, None), feeds
