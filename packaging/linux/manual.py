"""Print the manual page, fraise(1), from the table of commands."""

from fraise import __version__
from fraise._cli.main import COMMANDS


def _text(text: str) -> str:
    """As roff that shows exactly this, so that an example can be pasted."""
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")


def main() -> None:
    print(f'.TH FRAISE 1 "" "Fraise {__version__}"')
    print(".SH NAME\nfraise \\- a memory database for AI agents")
    print(".SH SYNOPSIS\n.B fraise\n.I COMMAND\n[options]")
    print(".SH DESCRIPTION\nEach command lists its options under", r"\fB\-\-help\fR.")
    for command in COMMANDS.values():
        print(f".TP\n.B {command.name}\n{_text(command.summary)}\n.EX")
        print(*map(_text, command.examples), ".EE", sep="\n")
    print(".SH FILES")
    print(".TP\n.I ~/.config/fraise/fraise.config.toml\nyour settings")
    print(".TP\n.I /etc/fraise/fraise.config.toml\nthe system service's settings, all explained")


if __name__ == "__main__":
    main()
