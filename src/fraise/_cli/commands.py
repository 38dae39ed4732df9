"""Every command, in the order that help shows them."""

from . import keys, serving, statements, transfer, upkeep

COMMANDS = {
    command.name: command
    for module in (statements, serving, transfer, upkeep, keys)
    for command in module.COMMANDS
}
