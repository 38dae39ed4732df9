"""Let concurrent writes share one commit, since waiting for the disk is most of a write."""

import threading
from collections.abc import Callable
from typing import Any, cast

from .database import Sql, T, unavailable


class Job:
    __slots__ = ("done", "error", "result", "turn", "work")

    def __init__(self, work: Callable[[Sql], Any]) -> None:
        self.work = work
        self.result: Any = None
        self.error: Exception | None = None
        self.done = False
        # Released when the job is done, or when its thread is to commit the next group.
        self.turn = threading.Lock()
        self.turn.acquire()


class GroupCommit:
    """The first thread to arrive commits; those that arrive meanwhile are the next group."""

    def __init__(self, commit: Callable[[list[Job]], None]) -> None:
        self._commit = commit
        self._lock = threading.Lock()
        self._waiting: list[Job] = []
        self._leader: Job | None = None

    def run(self, work: Callable[[Sql], T]) -> T:
        job = Job(work)
        try:
            with self._lock:
                self._waiting.append(job)
                if self._leader is None:
                    self._pass_lead()
            job.turn.acquire()
            if not job.done:
                self._lead()
        finally:
            with self._lock:
                if job in self._waiting:  # It was interrupted while it waited.
                    self._waiting.remove(job)
                if self._leader is job:
                    self._pass_lead()
        if job.error is not None:
            raise job.error
        return cast(T, job.result)

    def _pass_lead(self) -> None:
        self._leader = self._waiting[0] if self._waiting else None
        if self._leader is not None:
            self._leader.turn.release()

    def _lead(self) -> None:
        with self._lock:
            group, self._waiting = self._waiting, []
        failure: Exception | None = unavailable("the write was interrupted; try again")
        try:
            self._commit(group)
            failure = None
        except Exception as error:
            failure = error
        finally:
            for job in group:
                job.error, job.done = job.error or failure, True
                job.turn.release()
