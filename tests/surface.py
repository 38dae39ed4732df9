"""Print the public surface, a line for each thing that a user may depend on."""

import inspect
import pkgutil
from importlib import import_module

from server.talking import routes

import fraise
from fraise._cli.commands import COMMANDS
from fraise._cli.options import Parser
from fraise._config import TABLE
from fraise._fql import VERBS
from fraise._tools.mcp_definitions import STATEMENTS

_PROTOCOLS = ("__enter__", "__aenter__", "__iter__", "__len__", "__call__", "__getitem__")


def lines():
    yield from _python(fraise)
    for name, command in sorted(COMMANDS.items()):
        yield f"command fraise {name}"
        yield from (f"flag fraise {name} {flag}" for flag in sorted(Parser(command).flags()))
    for setting in TABLE:
        yield f"setting {setting.key} --{setting.flag} {setting.variable}".rstrip()
    yield from (f"route {method} {path}" for method, path in routes())
    yield from (f"fql {verb.name} {name}:" for verb in VERBS.values() for name in verb.clauses)
    yield from (f"tool {name}" for name in sorted(STATEMENTS))


def _python(module, described=None):
    """What is exported twice is described once, under its first name."""
    described = {} if described is None else described
    for name in sorted(getattr(module, "__all__", None) or _defined_in(module)):
        path, value = f"{module.__name__}.{name}", getattr(module, name)
        if not (inspect.isclass(value) or inspect.isfunction(value)):
            yield f"name {path}"
        elif described.setdefault(value, path) != path:
            yield f"alias {path} = {described[value]}"
        elif inspect.isclass(value):
            yield from _class(path, value)
        else:
            yield _function(path, value)
    for found in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not found.name.startswith("_"):
            yield from _python(import_module(f"{module.__name__}.{found.name}"), described)


def _defined_in(module):
    def is_own(name, value):
        return name.isupper() or getattr(value, "__module__", None) == module.__name__

    return [name for name, value in vars(module).items() if name[0] != "_" and is_own(name, value)]


def _class(path, cls):
    bases = [base.__name__ for base in cls.__bases__ if base is not object]
    yield f"class {path}({', '.join(base for base in bases if not base.startswith('_'))})"
    ours = [base for base in cls.__mro__ if base.__module__.startswith("fraise")]
    for field in dict.fromkeys(name for base in ours for name in inspect.get_annotations(base)):
        if not field.startswith("_"):
            yield f"field {path}.{field}"
    for name in sorted({name for base in ours for name in vars(base)}):
        if not name.startswith("_") or name in ("__init__", *_PROTOCOLS):
            member = getattr(cls, name)
            if inspect.isfunction(member) or inspect.ismethod(member):
                yield _function(f"{path}.{name}", member)
            elif isinstance(member, property):
                yield f"field {path}.{name}"


def _function(path, function):
    """Without annotations, which each version of Python prints in its own way."""
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    kind = "async def" if inspect.iscoroutinefunction(function) else "def"
    return f"{kind} {path}{inspect.Signature(bare)}"


if __name__ == "__main__":
    print(*lines(), sep="\n")
