"""Print messages and answers: laid out for a terminal, and as tab-separated lines in a pipe.

Users' text always goes through `plain`, which escapes control characters.
"""

import errno
import io
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

import msgspec

from .._core.answers import Answer, Briefed, Described, Forgotten, Hits, Recalled, Remembered
from .._core.facts import write_graph_name
from .._core.strings import plain as plain
from .._core.strings import plain_json
from .._core.times import day
from .._fql import render_labels, render_value
from ..errors import FraiseAPIError, FraiseError, FraiseQueryError
from ..models import Description, Hit, Turn

if TYPE_CHECKING:
    from tqdm import tqdm

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def prepare_streams() -> None:
    """Make standard output and error behave alike on every platform."""
    if sys.platform == "win32":
        _prepare_windows()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe carries UTF-8 whatever the code page, so that text arrives unchanged.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _prepare_windows() -> None:
    if any(stream and stream.isatty() for stream in (sys.stdout, sys.stderr)):
        import colorama

        # A console shows colour codes as text until it is told to obey them.
        colorama.just_fix_windows_console()
    if sys.stdout and not sys.stdout.isatty():
        output = io.BufferedWriter(_WindowsPipe(sys.stdout.fileno(), "w", closefd=False))
        # Git Bash would keep a carriage return as part of `$(fraise remember ...)`.
        sys.stdout = io.TextIOWrapper(output, "utf-8", newline="\n")


class _WindowsPipe(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Windows reports a pipe that its reader has closed as an invalid argument.
            if error.errno == errno.EINVAL:
                raise BrokenPipeError from None
            raise


def styled(text: str, style: str, stream: TextIO | None = None) -> str:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    shown = wanted and (stream or sys.stdout).isatty()
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if shown else text


def say(message: str) -> None:
    """Print a message to standard error, so that it stays out of piped output."""
    print(plain(message), file=sys.stderr)


def notice(message: str) -> None:
    print(styled("warning:", "yellow", sys.stderr), plain(message), file=sys.stderr)


def complain(message: str) -> None:
    print(styled("error:", "red", sys.stderr), plain(message), file=sys.stderr)


def message_of(error: FraiseError) -> str:
    return error.message if isinstance(error, FraiseAPIError) else str(error)


def exit_status(error: FraiseError) -> int:
    """Return 2 for a wrong query or call, and 1 for any other failure."""
    if isinstance(error, FraiseAPIError):
        return 2 if error.status_code == 400 else 1
    return 2 if isinstance(error, FraiseQueryError) else 1


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def confirm(question: str) -> bool:
    """Ask a question at the terminal. Anything but a yes is a no."""
    try:
        return input(f"{plain(question)} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        return False


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def progress(doing: str, total: int | None) -> "tqdm[NoReturn]":
    """Return a progress bar that counts facts. It appears only on a terminal, after a delay."""
    from tqdm import tqdm

    return tqdm(desc=doing, total=total, unit=" facts", disable=None, delay=0.3, leave=False)


def show_json(body: object) -> None:
    print(plain_json(msgspec.json.encode(body).decode()))


def show(answer: Answer | None, as_json: bool = False) -> None:
    if as_json:
        # An empty graph's answer has no body over HTTP, and a script still needs JSON.
        show_json(answer or Recalled(Hits(0, [])))
        return
    if answer is None:
        say("no hits: this graph holds nothing yet")
        return
    for warning in answer.warnings:
        notice(warning)
    match answer:
        case Forgotten():
            print(f"forgot {counted(answer.forgotten, 'fact')}")
        case Remembered():
            verb = "refreshed" if answer.created is False else "remembered"
            fact_id = answer.id or "ok"  # The Go server gives no id.
            print(f"{verb} {styled(fact_id, 'cyan')}" if sys.stdout.isatty() else fact_id)
            for fact in answer.similar:
                say(f"similar: {fact.id}  {day(fact.timestamp)}  {plain(fact.value)}")
        case Briefed(results=brief):
            if brief.degraded:
                notice(brief.degraded)
            if brief:
                print(brief)
            else:
                say("nothing to tell")
        case Recalled():
            _show_hits(answer.results)
        case Described():
            _show_description(answer.results)


def _show_hits(results: Hits) -> None:
    if results.degraded:
        notice(results.degraded)
    for hit in results.hits:
        _show_turns(hit.before)
        print(_laid_out(hit) if sys.stdout.isatty() else _columns(hit, f"{hit.score:.3f}"))
        for part in hit.contributions:
            via = "" if part.via is None else f" via {plain(part.via)}"
            print(f"\t{part.score:+.3f}\t{part.source}{via}")
        _show_turns(hit.after)
    if results.total is not None:
        say(f"forget would erase {counted(results.total, 'fact')}")
    elif results.truncated:
        say("there is more: raise top: or budget:, or go on with a listing by after:ID")
    elif not results.hits:
        say("no hits")


def _show_turns(turns: Sequence[Turn]) -> None:
    for turn in turns:
        if sys.stdout.isatty():
            print(styled(f"  {turn.id}  {plain(turn.value)}", "dim"))
        else:
            print(_columns(turn, ""))


def _columns(fact: Hit | Turn, score: str) -> str:
    columns = [fact.id, fact.timestamp or "", score, plain(fact.value)]
    if fact.graph is not None:
        columns.append(plain(write_graph_name(fact.graph)))
    return "\t".join(columns)


def _laid_out(hit: Hit) -> str:
    clauses = plain(" ".join(render_labels(hit)))
    details = f"{day(hit.timestamp)}  score {hit.score:.2f}  {clauses}".rstrip()
    text = "\n".join(map(plain, hit.value.split("\n")))
    return f"{styled(text, 'bold')}\n  {styled(hit.id, 'cyan')}  {styled(details, 'dim')}"


def _show_description(results: Description) -> None:
    start, end = results.start, results.end
    span = f", said from {day(start)} to {day(end)}" if start and end else ""
    pending = f"; {results.pending:,} not embedded yet" if results.pending else ""
    print(counted(results.facts, "fact") + span + pending)
    for clause, tallies in (("topic", results.topics), ("entity", results.entities)):
        for tally in tallies:
            print(tally.facts, _label(clause, tally.value), sep="\t")
    for thread in results.threads:
        label = _label("thread", thread.value)
        print(thread.facts, label, day(thread.last), plain(thread.title), sep="\t")


def _label(clause: str, value: str) -> str:
    return styled(f"{clause}:", "dim") + plain(render_value(value))
