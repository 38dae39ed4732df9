"""Fuzz FQL: any text gets an FQL error, or parses to a statement that renders back to itself."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fraise"]):
    from fraise import FraiseAPIError, _fql
    from fraise._language.analyser import is_stop_word


def attempt(data):
    query = data.decode(errors="surrogateescape")
    try:
        statement, _ = _fql.parse(query, _fql.Bounds(), is_stop_word)
    except FraiseAPIError as error:
        assert error.status_code == 400
        error.message.encode()
        return
    again, _ = _fql.parse(_fql.render(statement), _fql.Bounds(), is_stop_word)
    assert again == statement


def seed(corpus):
    clauses = {name: f"{name}:{clause.example}" for name, clause in _fql.CLAUSES.items()}
    queries = ["explain recall@'a/b' 'it''s' 花生 since:'2026-03-01T09:30:00.5+02:00'"]
    for verb in _fql.VERBS.values():
        queries += [verb.example, *(f"{verb.name}@g 'x' {clauses[c]}" for c in verb.clauses)]
    corpus.mkdir(parents=True, exist_ok=True)
    for number, query in enumerate(queries):
        (corpus / f"seed-{number}").write_bytes(query.encode())


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    atheris.Setup(sys.argv, attempt)
    atheris.Fuzz()
