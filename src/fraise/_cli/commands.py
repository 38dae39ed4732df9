"""Every command, in the order that help shows them."""

from . import completion, keys, mcp, serving, shell, statements, transfer, upkeep

COMMANDS = {
    command.name: command
    for module in (statements, shell, serving, mcp, transfer, upkeep, keys, completion)
    for command in module.COMMANDS
}
