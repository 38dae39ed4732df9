"""Parse a command's options. Only the parser of the command being run is built, to start quickly.

The Go server's spellings are aliases: `-port 9876` and `-port=9876` both mean `--port=9876`.
"""

import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, NoReturn

from .._core.config import GO_ONLY_FLAG, TABLE
from ..errors import FraiseQueryError
from .command import Command, choose_graph

_OPTION = re.compile(r"--?([A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)
_SWITCHES = {setting.flag for setting in TABLE if isinstance(setting.default, bool)}
# These may come before the command's name, so they are known before its parser is built.
_WITH_VALUE = {setting.flag for setting in TABLE} - _SWITCHES | {"config", "api-key", "graph"}


class Parser(ArgumentParser):
    def __init__(self, command: Command, **_: object) -> None:
        # What the command added, and the settings.
        self.arguments: list[Action] = []
        examples = "".join(f"\n  {example}" for example in command.examples)
        usage = "%(prog)s [options]" + " ARGUMENT ..." * command.takes_words
        super().__init__(
            prog=f"fraise {command.name}",
            usage=usage if command.takes_words or command.shows_settings else None,
            description=command.summary[0].upper() + command.summary[1:] + ".",
            epilog=examples and f"examples:{examples}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_arguments(self)
        add = self.add_argument_group("settings").add_argument
        for setting in TABLE:
            default = f" ({setting.default})" if setting.default else ""
            shown = command.shows_settings or setting.variable
            value: dict[str, Any] = {"metavar": setting.flag.rpartition("-")[2].upper()}
            if setting.flag in _SWITCHES:
                value = {"nargs": "?", "metavar": "BOOL", "const": "true"}
            meaning = setting.meaning + default if shown else SUPPRESS
            self.arguments.append(add(f"--{setting.flag}", help=meaning, **value))
        self.arguments.append(add("--config", metavar="FILE", help="a TOML file of settings"))
        add("--api-key", metavar="KEY", help="for --addr; or set FRAISE_API_KEY")

    def add_argument(self, *names: Any, **options: Any) -> Action:
        self.arguments.append(action := super().add_argument(*names, **options))
        return action

    def error(self, message: str) -> NoReturn:
        raise FraiseQueryError(f"{message}. `{self.prog} --help` shows how to call it")


def _takes_value(name: str) -> bool:
    is_go_only = GO_ONLY_FLAG.fullmatch(name) and name != "allow-unanchored-recall"
    return name in _WITH_VALUE or bool(is_go_only)


def _is_alias(name: str) -> bool:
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
    with_value = {flag for a in parser.arguments if a.nargs is None for flag in a.option_strings}
    # Options are separated from words here, and each is joined to its value. argparse alone would
    # take the value in `--half-life -1h`, or a fact that begins with "-h", for an option.
    flags: list[str] = []
    words: list[str] = []
    go_only: list[str] = []
    arguments = iter(argv)
    for argument in arguments:
        option = _OPTION.fullmatch(argument)
        # The first word of `remember` is its text, even if that is "-v".
        is_text = command.name == "remember" and not words and not argument.startswith("--")
        if argument == "--":
            words += arguments
        elif option and (not is_text or _is_alias(option[1])):
            name, value = option.groups()
            flag = "--help" if name == "h" else f"--{name}"
            needs_value = value is None and (flag in with_value or _takes_value(name))
            if needs_value and (value := next(arguments, None)) is None:
                parser.error(f"{flag} needs a value")
            if value == "" and name in ("db", "graph", "config"):
                # This is most likely an unset shell variable, so the default would be wrong.
                parser.error(f"{flag} is empty; give it a value, or leave it out")
            if GO_ONLY_FLAG.fullmatch(name):
                go_only.append(f"-{name}")
            else:
                flags.append(flag if value is None else f"{flag}={value}")
        else:
            words.append(argument)
    positional = [] if command.takes_words or not words else ["--", *words]
    args, unknown = parser.parse_known_args(flags + positional)
    if unknown and unknown[0] in flags:
        _refuse_option(parser, unknown[0].partition("=")[0])
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(w for w in unknown if w != '--')}")
    args.command, args.words, args.go_only_flags = command.name, words, go_only
    if "named_graph" in args:
        choose_graph(args)
    return args


def _refuse_option(parser: Parser, flag: str) -> NoReturn:
    known = re.findall(r"--[\w-]+", parser.format_help())
    nearest = "".join(f"; the nearest is {name}" for name in get_close_matches(flag, known, 1))
    parser.error(f"there is no option {flag}{nearest}. Text that starts with a dash goes after --")


def overview(commands: Iterable[Command]) -> str:
    listed = "\n".join(f"  {command.name:<12}{command.summary}" for command in commands)
    return f"""Fraise is a memory database for AI agents.

usage: fraise COMMAND [options]      (`fraise COMMAND --help` shows its options)

{listed}

examples:
  fraise remember 'the parrot is turquoise' topic:color
  fraise recall parrot
  fraise setup claude-code

Every command takes --db, --embedder, --addr and --config. Alone, `fraise` runs the server."""
