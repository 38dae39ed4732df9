"""Every command, in the order that help shows them."""

from . import (
    completion,
    doctor,
    hook,
    keys,
    mcp,
    review,
    serving,
    setup,
    shell,
    statements,
    sync,
    transfer,
    upkeep,
)
from .command import Command

_MODULES = (
    statements,
    shell,
    serving,
    setup,
    doctor,
    mcp,
    hook,
    transfer,
    sync,
    review,
    upkeep,
    keys,
)

COMMANDS: dict[str, Command] = {
    command.name: command for module in _MODULES for command in module.COMMANDS
}
# Defined here because it reads the whole table.
COMMANDS["completion"] = Command(
    "completion",
    "print a script that completes these commands in your shell",
    (
        'eval "$(fraise completion bash)"',
        'eval "$(fraise completion zsh)"',
        "fraise completion fish | source",
    ),
    lambda args, settings: print(completion.script(args.shell, COMMANDS.values())),
    lambda parser: parser.add_argument("shell", choices=tuple(completion.SHELLS)),
)
