"""Read a command's options. The Go server's spellings work too: -port 9876 and -port=9876."""

import re
from argparse import SUPPRESS, Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, NoReturn

from .._config import TABLE
from .._config.table import IDLE_FLAG
from ..errors import FraiseQueryError
from .command import Command, choose_graph

_OPTION = re.compile(r"--?([A-Za-z][\w-]*)(?:=(.*))?", re.DOTALL)
_SWITCHES = {setting.flag for setting in TABLE if isinstance(setting.default, bool)}
_IDLE_SWITCH = "allow-unanchored-recall"
_WITH_VALUE = {setting.flag for setting in TABLE} - _SWITCHES | {"config", "api-key", "graph"}


class Parser(ArgumentParser):
    def __init__(self, command: Command) -> None:
        examples = "".join(f"\n  {example}" for example in command.examples)
        super().__init__(
            prog=f"fraise {command.name}",
            usage=_usage(command),
            description=command.summary[0].upper() + command.summary[1:] + ".",
            epilog=examples and f"examples:{examples}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_arguments(self)
        self._add_settings(command.shows_settings)

    def error(self, message: str) -> NoReturn:
        raise FraiseQueryError(f"{message}. `{self.prog} --help` shows how to call it")

    def takes_value(self, name: str) -> bool | None:
        """None if there is no such option."""
        action = self._option_string_actions.get(f"--{name}")
        return None if action is None else action.nargs != 0 and name not in _SWITCHES

    def shown(self) -> list[Action]:
        """The arguments and options that its help shows."""
        return [action for action in self._actions if action.help != SUPPRESS]

    def flags(self) -> list[str]:
        return [flag for action in self.shown() for flag in action.option_strings if len(flag) > 2]

    def _add_settings(self, all_shown: bool) -> None:
        group = self.add_argument_group("settings")
        for setting in TABLE:
            default = f" ({setting.default})" if setting.default else ""
            shown = all_shown or setting.variable
            value: dict[str, Any] = {"metavar": setting.flag.rpartition("-")[2].upper()}
            if setting.flag in _SWITCHES:
                value = {"nargs": "?", "metavar": "BOOL"}
            meaning = setting.meaning + default if shown else SUPPRESS
            group.add_argument(f"--{setting.flag}", help=meaning, **value)
        group.add_argument("--config", metavar="FILE", help="a TOML file of settings")
        group.add_argument("--api-key", metavar="KEY", help="for --addr; or set FRAISE_API_KEY")


def find_command(argv: list[str]) -> tuple[str | None, list[str]]:
    """The first argument that is neither an option nor its value, and all the others."""
    at = 0
    while at < len(argv) and (option := _OPTION.fullmatch(argv[at])):
        name, value = option.groups()
        idle = IDLE_FLAG.fullmatch(name) and name != _IDLE_SWITCH
        at += 2 if value is None and (name in _WITH_VALUE or idle) else 1
    return (argv[at], argv[:at] + argv[at + 1 :]) if at < len(argv) else (None, argv)


def parse(command: Command, argv: list[str]) -> Namespace:
    parser = Parser(command)
    flags: list[str] = []
    words: list[str] = []
    idle: list[str] = []
    arguments = iter(argv)
    for argument in arguments:
        option = _OPTION.fullmatch(argument)
        if argument == "--":
            words += arguments
        elif option and IDLE_FLAG.fullmatch(option[1]):
            idle.append(f"-{option[1]}")
            if option[2] is None and option[1] != _IDLE_SWITCH:
                next(arguments, None)
        elif option and (flag := _flag(parser, option[1], option[2], arguments)):
            flags.append(flag)
        elif option and (words or command.name != "remember" or argument.startswith("--")):
            _unknown(parser, option[1])
        else:
            words.append(argument)
    positional = [] if command.takes_words or not words else ["--", *words]
    args = parser.parse_args(flags + positional)
    args.command, args.words, args.idle_flags = command.name, words, tuple(idle)
    if "named_graph" in args:
        choose_graph(args)
    return args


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


def _usage(command: Command) -> str | None:
    """None leaves it to argparse, which does well only where the options are few."""
    if command.takes_words:
        return "%(prog)s [options] ARGUMENT ..."
    return "%(prog)s [options]" if command.shows_settings else None


def _flag(parser: Parser, name: str, value: str | None, following: Iterator[str]) -> str | None:
    """The option as one argument that argparse cannot misread, or None if it is not one."""
    name = "help" if name == "h" else name
    if (takes_value := parser.takes_value(name)) is None:
        return None
    if value is None and name in _SWITCHES:
        value = "true"
    elif value is None and takes_value and (value := next(following, None)) is None:
        parser.error(f"--{name} needs a value")
    if value == "" and name in ("db", "graph"):
        # Most likely a variable that is not set, and the default would be someone else's facts.
        parser.error(f"--{name} is empty; give it a value, or leave it out")
    return f"--{name}" if value is None else f"--{name}={value}"


def _unknown(parser: Parser, name: str) -> NoReturn:
    nearest = "".join(
        f"; the nearest is {n}" for n in get_close_matches(f"--{name}", parser.flags(), 1)
    )
    parser.error(
        f"there is no option --{name}{nearest}. Text that starts with a dash goes after --"
    )
