"""The public sets, by name. No part of any of them is in this repository."""

from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import beam, lifebench, locomo, originals, realmem
from .shape import Corpus, Files

PARTS = ("fitted", "unfitted", "all")


class DataSet(NamedTuple):
    # Its name in pins.json.
    origin: str
    read: Callable[[Files], list[Corpus]]
    # From a label to its session, where session recall is reported too.
    session: Callable[[Hashable], Hashable] | None = None
    english: bool = True


def _locomo(form: str) -> DataSet:
    return DataSet("locomo", partial(locomo.read, form=form), locomo.session)


SETS = {
    "locomo": _locomo("turns"),
    "beam": DataSet("beam", beam.read),
    "realmem": DataSet("realmem", realmem.read),
    "lifebench": DataSet("lifebench", lifebench.read, english=False),
    "locomo-plain": _locomo("plain"),
    "locomo-observations": _locomo("observations"),
}
# The others are further forms of these.
MAIN = ("locomo", "beam", "realmem", "lifebench")


def load(name: str, data: Path | None = None, part: str = "all") -> list[Corpus]:
    """A set's corpora. The first half is `fitted`: a rule that no result had a say in."""
    wanted = {"fitted": [True], "unfitted": [False], "all": [True, False]}[part]
    corpora = SETS[name].read(originals.read(SETS[name].origin, data))
    split = [corpus._replace(fitted=at < len(corpora) // 2) for at, corpus in enumerate(corpora)]
    return [corpus for corpus in split if corpus.fitted in wanted]
