"""The baseline: plain BM25 in SQLite's FTS5, with Porter stemming and a question's words OR-ed."""

import re
from collections.abc import Iterable
from datetime import datetime

import apsw

_HAN = re.compile(r"[\u3400-\u4dbf\u4e00-\u9fff]+")
_WORD = re.compile(r"[^\W_]+")
# Left in a question, these cost the baseline 0.06 on LoCoMo, which would flatter Fraise. They are
# the words that Fraise drops too, copied so that a change to Fraise does not move the baseline.
_STOP_WORDS = frozenset(
    """
    a an the this that these those some any each such
    i me my mine myself we us our ours ourselves you your yours yourself yourselves
    he him his himself she her hers herself it its itself they them their theirs themselves
    what which who whom whose when where why how
    am is are was were be been being have has had having do does did doing
    will would shall should can could might
    and or but if then than as so because while
    of to in on at by for with about from into onto
    there here very just too also
    """.split()  # noqa: SIM905
)
_CREATE = "CREATE VIRTUAL TABLE facts USING fts5(text, said UNINDEXED, tokenize = porter)"
_SEARCH = """SELECT rowid FROM facts WHERE facts MATCH :words AND (:until IS NULL OR said < :until)
    ORDER BY rank LIMIT :top"""


class Fts5:
    def __init__(self, facts: Iterable[tuple[str, datetime | None]]) -> None:
        """Each fact is its text, and when it was said."""
        self._sql = apsw.Connection(":memory:")
        rows = [(at, _paired(text), _seconds(said)) for at, (text, said) in enumerate(facts)]
        with self._sql:
            self._sql.execute(_CREATE)
            self._sql.executemany("INSERT INTO facts (rowid, text, said) VALUES (?, ?, ?)", rows)
            self._sql.execute("INSERT INTO facts (facts) VALUES ('optimize')")

    def search(self, question: str, top: int, until: datetime | None = None) -> list[int]:
        """The positions of the best facts. As in Fraise, `until` itself is left out."""
        words = dict.fromkeys(_WORD.findall(_paired(question).lower()))
        either = " OR ".join(f'"{word}"' for word in words if word not in _STOP_WORDS)
        if not either:
            return []
        given = {"words": either, "until": _seconds(until), "top": top}
        return [at for (at,) in self._sql.execute(_SEARCH, given)]


def _paired(text: str) -> str:
    """Chinese has no spaces, so FTS5 would take a whole clause for one word."""

    def pairs(run: re.Match[str]) -> str:
        return f" {' '.join(run[0][at : at + 2] for at in range(max(1, len(run[0]) - 1)))} "

    return _HAN.sub(pairs, text)


def _seconds(moment: datetime | None) -> float | None:
    return None if moment is None else moment.timestamp()
