"""What a measurement is given."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from .. import systems
from ..cache import Cache
from ..systems import System
from ..workload import Query


class Job(NamedTuple):
    cache: Cache
    system: str
    size: int
    # How long to spend on each kind of work.
    seconds: float

    def queries(self) -> list[Query]:
        return self.cache.queries(self.size)

    def unopened(self) -> System:
        return systems.find(self.system)(self.cache.folder(self.system, self.size))

    def open(self) -> closing[System]:
        (store := self.unopened()).open()
        return closing(store)

    @contextmanager
    def open_copy(self) -> Iterator[System]:
        """For work that writes."""
        with self.cache.scratch() as folder:
            shutil.copytree(self.cache.folder(self.system, self.size), folder, dirs_exist_ok=True)
            # Or the first commits would wait for the whole copy to reach the disk.
            os.sync()
            with closing(systems.find(self.system)(folder)) as store:
                store.open()
                yield store
