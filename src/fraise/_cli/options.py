"""Declare a command with its options, and parse them.

Only the parser of the command being run is built, to start quickly. The Go server's spellings are
aliases: `-port 9876` and `-port=9876` both mean `--port=9876`.
"""

import os
import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple, NoReturn

from .._core.config import GO_ONLY_FLAG, TABLE, Setting, Settings
from .._core.facts import read_graph_name
from ..errors import FraiseQueryError
from .stores import choose_graph

_OPTION = re.compile(r"--?([A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)
_SWITCHES = {setting.flag for setting in TABLE if isinstance(setting.default, bool)}
# These may come before the command's name, so they are known before its parser is built.
_WITH_VALUE = {setting.flag for setting in TABLE} - _SWITCHES | {"config", "api-key", "graph"}


# Runs a command and returns its exit status, None being 0. A wrong call raises FraiseQueryError.
Runner = Callable[[Namespace, Settings], int | None]
# Adds one option or positional argument to a parser.
Argument = Callable[[ArgumentParser], Action]


class Command(NamedTuple):
    name: str
    summary: str
    arguments: Sequence[Argument]
    examples: Sequence[str]
    run: Runner
    # Whether its arguments are FQL's, which may look like options and arrive as `args.words`.
    takes_words: bool = False


def command(
    name: str, summary: str, *arguments: Argument, examples: Sequence[str]
) -> Callable[[Runner], Command]:
    """Turn the decorated function into a command, which `main.COMMANDS` then has to list."""
    return lambda run: Command(name, summary, arguments, examples, run)


def argument(name: str, **options: Any) -> Argument:
    """Declare an argument as for `ArgumentParser.add_argument`."""
    return lambda parser: parser.add_argument(name, **options)


def switch(name: str, meaning: str) -> Argument:
    return argument(name, action="store_true", help=meaning)


def graph_options(
    graph: str = "a name, or a number; by default FRAISE_GRAPH, the agents' project, or 0",
    project: str = "use the graph of the project that this folder is in",
) -> tuple[Argument, Argument]:
    """Declare --graph and --project with these help texts. `choose_graph` reads them."""
    return (
        argument("--graph", dest="named_graph", metavar="GRAPH", type=read_graph_name, help=graph),
        switch("--project", project),
    )


JSON = switch("--json", "print the HTTP API's body")


class Parser(ArgumentParser):
    def __init__(self, command: Command, **_: object) -> None:
        # Most settings are the server's, so other commands accept them and do not show them.
        is_server = command.name == "serve"
        usage = None
        if command.takes_words:
            usage = "%(prog)s [options] ARGUMENT ..."
        elif is_server:
            usage = "%(prog)s [options]"
        super().__init__(
            prog=f"fraise {command.name}",
            usage=usage,
            description=command.summary[0].upper() + command.summary[1:] + ".",
            epilog="\n  ".join(["examples:", *command.examples]),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self.arguments = [add_to(self) for add_to in command.arguments]
        add = self.add_argument_group("settings").add_argument
        for setting in TABLE:
            is_shown = is_server or bool(setting.variable)
            self.arguments.append(add(f"--{setting.flag}", **_setting_options(setting, is_shown)))
        self.arguments.append(add("--config", metavar="FILE", help="a TOML file of settings"))
        add("--api-key", metavar="KEY", help="for --addr; or set FRAISE_API_KEY")

    def error(self, message: str) -> NoReturn:
        raise FraiseQueryError(f"{message}. `{self.prog} --help` shows how to call it")


def _setting_options(setting: Setting, is_shown: bool) -> dict[str, Any]:
    default = f" ({setting.default})" if setting.default else ""
    meaning = setting.meaning + default if is_shown else SUPPRESS
    if setting.flag in _SWITCHES:
        return {"help": meaning, "metavar": "BOOL", "nargs": "?", "const": "true"}
    return {"help": meaning, "metavar": setting.flag.rpartition("-")[2].upper()}


def _takes_value(name: str) -> bool:
    is_go_only = GO_ONLY_FLAG.fullmatch(name) and name != "allow-unanchored-recall"
    return name in _WITH_VALUE or bool(is_go_only)


def _is_shared_option(name: str) -> bool:
    return name in _WITH_VALUE | _SWITCHES | {"h", "help"} or bool(GO_ONLY_FLAG.fullmatch(name))


def find_command(argv: list[str]) -> tuple[str | None, list[str]]:
    """Return the first argument that is neither an option nor its value, and all the others."""
    at = 0
    while at < len(argv) and (option := _OPTION.fullmatch(argv[at])):
        at += 2 if option[2] is None and _takes_value(option[1]) else 1
    return (argv[at], argv[:at] + argv[at + 1 :]) if at < len(argv) else (None, argv)


def parse(command: Command, argv: list[str]) -> Namespace:
    """Parse the arguments. `words` holds the positional ones, and `go_only_flags` those ignored."""
    parser = Parser(command)
    flags, words, go_only = _separate(parser, argv, starts_with_text=command.name == "remember")
    positional = ["--", *words] if words and not command.takes_words else []
    args, unknown = parser.parse_known_args(flags + positional)
    if unknown and unknown[0] in flags:
        _refuse_option(parser, unknown[0].partition("=")[0])
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(w for w in unknown if w != '--')}")
    args.command, args.words, args.go_only_flags = command.name, words, go_only
    args.api_key = args.api_key or os.environ.get("FRAISE_API_KEY")
    if "named_graph" in args:
        choose_graph(args)
    return args


def _separate(
    parser: Parser, argv: list[str], starts_with_text: bool
) -> tuple[list[str], list[str], list[str]]:
    """Return the options, each joined to its value, the other words, and the Go server's flags.

    argparse alone would take the value in `--half-life -1h`, or a fact that begins with "-h", for
    an option.
    """
    with_value = {flag for a in parser.arguments if a.nargs is None for flag in a.option_strings}
    flags: list[str] = []
    words: list[str] = []
    go_only: list[str] = []
    remaining = iter(argv)
    for word in remaining:
        option = _OPTION.fullmatch(word)
        # The first word of `remember` is its text, even if that is "-v".
        is_text = starts_with_text and not words and not word.startswith("--")
        if word == "--":
            words += remaining
        elif option and (not is_text or _is_shared_option(option[1])):
            name, value = option.groups()
            flag = "--help" if name == "h" else f"--{name}"
            needs_value = value is None and (flag in with_value or _takes_value(name))
            if needs_value and (value := next(remaining, None)) is None:
                parser.error(f"{flag} needs a value")
            if value == "" and name in ("db", "graph", "config"):
                # This is most likely an unset shell variable, so the default would be wrong.
                parser.error(f"{flag} is empty; give it a value, or leave it out")
            if GO_ONLY_FLAG.fullmatch(name):
                go_only.append(f"-{name}")
            else:
                flags.append(flag if value is None else f"{flag}={value}")
        else:
            words.append(word)
    return flags, words, go_only


def _refuse_option(parser: Parser, flag: str) -> NoReturn:
    known = re.findall(r"--[\w-]+", parser.format_help())
    nearest = "".join(f"; the nearest is {name}" for name in get_close_matches(flag, known, 1))
    parser.error(f"there is no option {flag}{nearest}. Text that starts with a dash goes after --")
