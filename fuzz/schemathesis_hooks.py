"""Send real FQL most of the time. Random text alone would never get past the parser."""

import schemathesis
from hypothesis import strategies as st

from fraise._fql import CLAUSES, VERBS, quote

words = st.sampled_from(["parrot", "the", "花生", "c++", "May"]) | st.text(max_size=30).map(quote)
numbers = st.integers(0, 3) | st.integers()
durations = st.builds("{}{}".format, numbers, st.sampled_from("smhdw"))
instants = st.builds(
    "'{}{}'".format,
    st.datetimes().map(lambda instant: instant.isoformat()),
    st.sampled_from(["Z", "+14:00", "-23:59"]),
)
VALUES = {
    "value": words,
    "id": st.just("k3x7q2m5ab"),
    "time": durations | st.dates().map(str) | instants,
    "duration": durations,
    "number": numbers.map(str),
    "true": st.just("true"),
    "flag": st.sampled_from(["true", "false"]),
    "graph": st.sampled_from(["1", "alice", "me"]),
}
scalars = st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
parameters = st.fixed_dictionaries(
    {
        "v": st.lists(st.floats(-1e14, 1e14) | st.integers(), min_size=2, max_size=2),
        "m": st.dictionaries(st.text(), scalars | st.lists(scalars, max_size=2), max_size=2),
    }
)


@st.composite
def queries(draw, verbs):
    verb = draw(st.sampled_from(verbs))
    name = verb.removeprefix("explain ")
    parts = [verb + draw(st.sampled_from(["", "@1", "@alice"]))]
    if name == "recall":
        parts += draw(st.lists(words, max_size=3))
    elif name == "remember" or (name == "forget" and draw(st.booleans())):
        parts.append(quote(" ".join(draw(st.lists(words, min_size=1, max_size=4)))))
    for clause in draw(st.lists(st.sampled_from(VERBS[name].clauses), max_size=3, unique=True)):
        _, _, kind, example, *_ = CLAUSES[clause]
        parts.append(f"{clause}:{example if kind == 'parameter' else draw(VALUES[kind])}")
    return {"query": " ".join(parts), "parameters": draw(parameters)}


BODIES = {
    "/api/v1/q": queries([*VERBS, "explain recall", "explain forget"]),
    "/api/v1/explain": queries(["recall"]),
    "/api/v1/batch": st.fixed_dictionaries(
        {"queries": st.lists(queries(["remember", "forget"]), min_size=1, max_size=3)}
    ),
}


@schemathesis.hook
def before_generate_body(context, strategy):
    real = BODIES.get(context.operation.path, strategy)
    return st.integers(0, 3).flatmap(lambda draw: real if draw else strategy)
