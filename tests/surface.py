"""Print the public surface, a line for each thing that a user may depend on."""

import inspect
import json
import pkgutil
import tempfile
from contextlib import closing
from importlib import import_module
from pathlib import Path

from server.talking import routes
from support import Server, cli

import fraise
from fraise._cli.commands import COMMANDS
from fraise._cli.options import Parser
from fraise._config import TABLE
from fraise._formats import recognise, records
from fraise._fql import VERBS

_PROTOCOLS = (
    *("__enter__", "__exit__", "__aenter__", "__aexit__"),
    *("__iter__", "__len__", "__bool__", "__call__", "__getitem__"),
)
_JSON_TYPES = {
    dict: "object",
    list: "array",
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
_PARAMETERS = {"v": [1, 2], "m": {"page": 3}}
_LABELS = "topic:bees entity:ilse source:notes.md meta:$m vec:$v ttl:30d"
# Each with the MCP tool that runs it. They are chosen to bring out the optional fields.
_ANSWERED = (
    ("remember", f"remember 'Ilse keeps five hives' {_LABELS}"),
    ("remember", "remember 'the smoker is in the shed' TOPIC:bees thread:standup"),
    ("recall", "recall the hives smoker"),
    ("recall", "recall hives asof:2021-01-01"),
    ("recall", "recall topic:bees top:1"),
    ("recall", "explain recall hives entity:ilse topic:bees depth:1"),
    ("recall", "explain recall heron depth:2"),
    ("recall", "describe"),
    ("recall", "describe topic:absent"),
    ("forget", "explain forget topic:bees"),
    ("forget", "forget thread:standup"),
)
# Spellings that the table of verbs and clauses does not show. ID stands for a fact's id.
_FORMS = (
    *(f"describe{graph}" for graph in ("", "@3", "@alice", "@'acme/site'", "@'1042'")),
    *(f"recall since:1{unit}" for unit in "smhdw"),
    "recall since:2026-03-01 until:'2026-03-02'",
    "recall since:'2026-03-01T09:30:00Z' until:'2026-03-02T09:30:00.5+09:00'",
    "recall bees 'who keeps them?' 'top'",
    "recall Noor's e-mail __init__.py c++ 花生 🦜",
    "recall budget thread source said asof replaces ttl after meta all id",
    "recall topic:a topic:'b c' entity:top entity:d id:ID id:ID",
    "recall bees TOPIC:a",
    "recall bees top:5 depth:0 budget:500 asof:7d",
    "recall topic:a after:ID",
    "recall vec:$v",
    "explain recall@alice bees",
    "remember 'Noor''s desk' said:7d",
    "remember 'a turn' thread:shed said:'2026-03-01T09:30:00Z'",
    "explain forget@alice all:true",
    "forget 'the whole text of a fact'",
    "forget id:ID",
    "forget topic:a since:30d until:7d",
    "forget@alice all:true",
)


def lines():
    return list(dict.fromkeys([*_python(fraise), *_command_line(), *_served()]))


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
    yield f"class {path}"
    for base in cls.__mro__[1:-1]:
        if not base.__name__.startswith("_"):
            yield f"base {path} {base.__name__}"
    ours = [base for base in cls.__mro__ if base.__module__.startswith("fraise")]
    for field in dict.fromkeys(name for base in ours for name in inspect.get_annotations(base)):
        if not field.startswith("_"):
            yield f"field {path}.{field}"
    # By the call and not by `__init__`, which a named tuple or a msgspec struct does not define.
    if any(vars(base).keys() & {"__init__", "__new__", "__struct_fields__"} for base in ours):
        yield _function(path, cls)
    for name in sorted({name for base in ours for name in vars(base)}):
        if not name.startswith("_") or name in _PROTOCOLS:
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


def _command_line():
    for name, command in sorted(COMMANDS.items()):
        yield f"command fraise {name}"
        parser = Parser(command)
        for flag in sorted(parser.flags()):
            yield f"flag fraise {name} {flag}{' VALUE' if parser.takes_value(flag[2:]) else ''}"
        positional = [action for action in parser.shown() if not action.option_strings]
        for place, action in enumerate(positional, 1):
            yield f"argument fraise {name} {place}"
            if action.nargs in ("?", "*"):
                yield f"argument fraise {name} {place} may be left out"
            if action.nargs in ("+", "*"):
                yield f"argument fraise {name} {place} may repeat"
        for action in parser.shown():
            what = (action.option_strings or [positional.index(action) + 1])[-1]
            yield from (f"choice fraise {name} {what} {choice}" for choice in action.choices or ())
    yield from (f"choice fraise import --format {name}" for name in recognise.READERS)
    yield from (f"choice fraise import --column {name}" for name in records.NAMES)
    for setting in TABLE:
        yield f"setting {setting.key} --{setting.flag}"
        yield f"setting {setting.key} = {setting.default!r}"
        if setting.variable:
            yield f"setting {setting.key} ${setting.variable}"


def _served():
    """What a running server says of itself, and what it really answers."""
    yield from (f"route {method} {path}" for method, path in routes())
    yield from (f"fql {verb.name} {name}:" for verb in VERBS.values() for name in verb.clauses)
    with tempfile.TemporaryDirectory() as folder:
        db, config = Path(folder, "memory.db"), Path(folder, "empty.toml")
        config.touch()
        flags = ("--embedder=none", f"--config={config}")
        with closing(Server(db, *flags)) as server:
            yield from _openapi(server.request("GET", "/openapi.json").body)
            yield from _tools(_mcp(server, "tools/list")["tools"])
            yield from _answers(server)
            yield from _forms(server)
        imported = cli("import", "-", "--json", f"--db={db}", *flags, input="a fact\n")
        yield from _labelled("answer fraise import", _fields(json.loads(imported.stdout)))


def _mcp(server, method, **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    return server.request("POST", "/mcp?graph=2", message, headers).body["result"]


def _openapi(document):
    for path, operations in sorted(document["paths"].items()):
        for method, operation in sorted(operations.items()):
            route = f"openapi {method.upper()} {path}"
            yield f"{route} is {operation['operationId']}"
            for parameter in operation.get("parameters", ()):
                yield f"{route} ?{_resolved(parameter, document)['name']}"
            bodies = {"request": operation.get("requestBody", {})} | operation["responses"]
            for role, body in sorted(bodies.items()):
                if not (content := _resolved(body, document).get("content", {})) and body:
                    yield f"{route} {role}"
                for media_type, described in content.items():
                    fields = schema_fields(described.get("schema", {}), document)
                    yield from _labelled(f"{route} {role}", set(fields) or [media_type])


def _tools(tools):
    for tool in sorted(tools, key=lambda tool: tool["name"]):
        yield f"tool {tool['name']}"
        for hint, value in sorted(tool["annotations"].items()):
            yield f"tool {tool['name']} {hint} = {value}"
        for part in ("inputSchema", "outputSchema"):
            yield from _labelled(
                f"tool {tool['name']} {part}", schema_fields(tool[part], tool[part])
            )


def _answers(server):
    # Graph 0 is asked through HTTP, and graph 2 through MCP.
    for graph in (0, 2):
        old = server.q(f"remember@{graph} 'Ilse keeps two hives' said:2020-01-01").body["id"]
        server.q(f"remember@{graph} 'Ilse keeps four hives' topic:bees replaces:{old}")
        server.q(f"remember@{graph} 'a turn' thread:shed")
        for number in range(20):
            server.q(f"remember@{graph} 'crate {number}' topic:farm")
        # A rare topic beside a common one makes depth: add a contribution of its own.
        for fact in ("a heron nests", "a heron fishes", "the ice is thin"):
            server.q(f"remember@{graph} '{fact}' topic:farm topic:pond")
    for tool, query in _ANSWERED:
        arguments = {"query": query, "parameters": _PARAMETERS}
        verb = " ".join(query.split()[: 2 if query.startswith("explain") else 1])
        reply = server.q(query, **_PARAMETERS)
        yield from _labelled(f"answer {verb} {reply.status}", _fields(reply.body))
        result = _mcp(server, "tools/call", name=tool, arguments=arguments)
        yield from _labelled(f"answer tool {verb}", _fields(result["structuredContent"]))
    writes = [{"query": "remember 'a batch' TOPIC:a"}, {"query": "forget topic:a"}]
    for method, path, body in (
        ("POST", "/api/v1/q", {"query": "recall"}),
        ("POST", "/api/v1/explain", {"query": "recall hives"}),
        ("POST", "/api/v1/batch", {"queries": writes}),
        ("GET", "/", None),
        ("GET", "/api/v1/stats", None),
        ("GET", "/api/v1/graphs?limit=1", None),
    ):
        reply = server.request(method, path, body)
        yield from _labelled(f"answer {method} {path} {reply.status}", _fields(reply.body))
    yield f"answer recall in an empty graph {server.q('recall@7 hives').status}"
    exported = server.request("GET", "/api/v1/export").body.splitlines()
    yield from _labelled("answer GET /api/v1/export", _fields(list(map(json.loads, exported))))


def _forms(server):
    for form in _FORMS:
        id = server.q("remember 'a fact to name' topic:a").body["id"]
        accepted = server.q(form.replace("ID", id), **_PARAMETERS).status < 400
        yield f"fql {'accepts' if accepted else 'refuses'} {form}"


def _labelled(label, fields):
    return (f"{label} {field}" for field in sorted(set(fields)))


def _fields(value, path="$"):
    """The path and type of each part of a JSON value."""
    yield f"{path} {_JSON_TYPES[type(value)]}"
    if isinstance(value, list):
        for item in value:
            yield from _fields(item, f"{path}[]")
    elif isinstance(value, dict) and not path.endswith(".meta"):  # Its keys are the caller's.
        for name, inner in value.items():
            yield from _fields(inner, f"{path}.{name}")


def schema_fields(schema, document, path="$"):
    """The path and types of each field of a JSON Schema, however the schema is spelled."""
    schema = _resolved(schema, document)
    types = schema.get("type", [])
    yield from (f"{path} {name}" for name in ([types] if isinstance(types, str) else types))
    for value in [schema["const"]] if "const" in schema else schema.get("enum", ()):
        yield f"{path} {_JSON_TYPES[type(value)]}"
    for keyword in ("oneOf", "anyOf", "allOf"):
        for part in schema.get(keyword, ()):
            yield from schema_fields(part, document, path)
    for name, inner in schema.get("properties", {}).items():
        yield from schema_fields(inner, document, f"{path}.{name}")
    if schema.get("items"):
        yield from schema_fields(schema["items"], document, f"{path}[]")


def _resolved(node, document):
    if "$ref" not in node:
        return node
    target = document
    for key in node["$ref"].split("/")[1:]:
        target = target[key]
    return _resolved(target, document) | {key: node[key] for key in node if key != "$ref"}


if __name__ == "__main__":
    print(*lines(), sep="\n")
