"""What a measurement is given."""

from contextlib import closing
from typing import NamedTuple

from ..cache import Cache
from ..systems import System


class Job(NamedTuple):
    cache: Cache
    system: str
    size: int
    # How long to spend on each kind of work.
    seconds: float

    def open(self) -> closing[System]:
        return closing(self.cache.open(self.system, self.size))
