"""Every command, in the order that help shows them."""

from . import keys, serving, statements, upkeep

COMMANDS = {
    command.name: command
    for module in (statements, serving, upkeep, keys)
    for command in module.COMMANDS
}
