"""`fraise completion`: scripts for bash, zsh and fish, written from the table of commands.

A script holds all it needs, so Tab starts no process.
"""

from argparse import Action
from collections.abc import Iterable, Iterator
from shlex import quote
from typing import NamedTuple

from .._fql import CLAUSES, VERBS
from .._fql.grammar import EXPLAINABLE
from .command import Command
from .options import Parser

_PATH_NAMES = ("db", "embedder", "config", "file", "files")
# What `fraise` alone runs.
_DEFAULT = "serve"


class _Option(NamedTuple):
    flag: str
    meaning: str
    takes_value: bool
    choices: tuple[str, ...]
    takes_path: bool


class _Offer(NamedTuple):
    """What can follow a command's name."""

    name: str
    summary: str
    options: list[_Option]
    words: list[str]
    takes_paths: bool


def _offer(command: Command) -> _Offer:
    parser = Parser(command)
    options = [_option(parser, action) for action in parser.shown() if action.option_strings]
    positional = [action for action in parser.shown() if not action.option_strings]
    words = [choice for action in positional for choice in action.choices or ()]
    if command.name == "explain":
        words += EXPLAINABLE
    if verb := VERBS.get("recall" if command.name == "explain" else command.name):
        words += [f"{name}:" for name in CLAUSES if name in verb.clauses]
    takes_paths = any(action.dest in _PATH_NAMES for action in positional)
    return _Offer(command.name, command.summary, options, words, takes_paths)


def _option(parser: Parser, action: Action) -> _Option:
    flag = action.option_strings[-1]
    takes_value = bool(parser.takes_value(flag.removeprefix("--")))
    choices = tuple(action.choices or ())
    return _Option(flag, action.help or "", takes_value, choices, action.dest in _PATH_NAMES)


def _words(words: Iterable[str]) -> str:
    return quote(" ".join(words))


def _bash(offers: list[_Offer]) -> Iterator[str]:
    names = [offer.name for offer in offers]
    yield f"""_fraise() {{
    local word=${{COMP_WORDS[COMP_CWORD]}} last=${{COMP_WORDS[COMP_CWORD-1]}}
    local command='' flags='' words='' paths=0 at found
    # Readline splits --flag=value in three.
    [[ $word == = ]] && word=''
    [[ $last == = ]] && last=${{COMP_WORDS[COMP_CWORD-2]}}
    for ((at = COMP_CWORD - 1; at > 0; at--)); do
        case ${{COMP_WORDS[at]%%@*}} in {"|".join(names)}) command=${{COMP_WORDS[at]%%@*}} ;; esac
    done
    case ${{command:-{_DEFAULT}}} in"""
    for offer in offers:
        yield f"    {offer.name})"
        yield f"        flags={_words(option.flag for option in offer.options)}"
        yield f"        words={_words(offer.words)} paths={offer.takes_paths:d}"
        yield f"        [[ $command ]] || words={_words(names)}" if offer.name == _DEFAULT else ""
        yield "        case $last in"
        for option in offer.options:
            if option.takes_value:
                words = _words(option.choices)
                yield f"        {option.flag}) words={words} paths={option.takes_path:d} ;;"
        yield "        esac ;;"
    yield """    esac
    [[ $last == : ]] && words=''
    [[ $word == -* ]] && words=$flags paths=0
    COMPREPLY=()
    while IFS= read -r found; do COMPREPLY+=("$found"); done < <(
        compgen -W "$words" -- "$word"
        ((paths)) && compgen -f -- "$word"
    )
    # The bash that macOS ships has no compopt.
    ((paths)) && compopt -o filenames 2>/dev/null
    [[ ${COMPREPLY[0]-} == *: ]] && compopt -o nospace 2>/dev/null
    return 0
}
complete -F _fraise fraise"""


def _zsh(offers: list[_Offer]) -> Iterator[str]:
    described = " ".join(quote(f"{offer.name}:{offer.summary}") for offer in offers)
    yield f"""#compdef fraise
_fraise() {{
    local -a commands=({described})
    local at=${{words[(ib:2:)({"|".join(offer.name for offer in offers)})(|@*)]}} command={_DEFAULT}
    if ((at < CURRENT)); then
        command=${{words[at]%%@*}}
        words=("${{(@)words[at,-1]}}")
        ((CURRENT -= at - 1))
    elif [[ $PREFIX != -* && ${{words[CURRENT-1]}} != --[^=]## ]]; then
        _describe command commands
        return
    fi
    case $command in"""
    for offer in offers:
        specs = [*map(_zsh_option, offer.options), f"*:argument:{_zsh_words(offer)}"]
        yield f"    {offer.name}) _arguments -S {' '.join(map(quote, specs))} ;;"
    yield """    esac
}
# From a file in fpath this is the function's first call. Sourced, it has only to be registered.
if [[ ${funcstack[1]} == _fraise ]]; then _fraise "$@"; else compdef _fraise fraise; fi"""


def _zsh_option(option: _Option) -> str:
    meaning = option.meaning.replace("[", r"\[").replace("]", r"\]")
    if not option.takes_value:
        return f"{option.flag}[{meaning}]"
    listed = f"({' '.join(option.choices)})" if option.choices else " "
    return f"*{option.flag}=[{meaning}]:value:{'_files' if option.takes_path else listed}"


def _zsh_words(offer: _Offer) -> str:
    clauses = " ".join(word for word in offer.words if word.endswith(":"))
    others = " ".join(word for word in offer.words if not word.endswith(":"))
    return "_files" if offer.takes_paths else f'{{compadd -S "" {clauses}; compadd {others}}}'


def _fish(offers: list[_Offer]) -> Iterator[str]:
    yield f"""function __fraise_command
    for word in (commandline -opc | string replace -r '@.*' '')
        contains -- $word {" ".join(offer.name for offer in offers)}; or continue
        contains -- $word $argv
        return
    end
    contains -- none $argv
end
complete -c fraise -f"""
    for offer in offers:
        summary = _fish_text(offer.summary)
        yield f"complete -c fraise -n '__fraise_command none' -a {offer.name} -d {summary}"
        names = f"{offer.name} none" if offer.name == _DEFAULT else offer.name
        start = f"complete -c fraise -n '__fraise_command {names}'"
        yield f"{start} -F" if offer.takes_paths else f"{start} -a {_words(offer.words)}"
        for option in offer.options:
            value = "-rF" if option.takes_path else f"-xa {_words(option.choices)}"
            tail = f"{value if option.takes_value else ''} -d {_fish_text(option.meaning)}"
            yield f"{start} -l {option.flag.removeprefix('--')} {tail.lstrip()}"


def _fish_text(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


SHELLS = {"bash": _bash, "zsh": _zsh, "fish": _fish}


def script(shell: str, commands: Iterable[Command]) -> str:
    lines = SHELLS[shell]([_offer(command) for command in commands])
    return "\n".join(filter(None, lines))
