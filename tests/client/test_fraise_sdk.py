"""The published fraise-sdk: its programs run on our package, and its client on our server."""

import dataclasses
import importlib
import inspect
import pkgutil
import warnings

import fraise_sdk
import pytest

import fraise

# These are absent here, as docs/differences.md says.
PLUMBING = {"fraise_sdk.compat", "fraise_sdk.query", "SDK_FILES", "from_json"}
# Their extractor's default is a model that OpenAI has retired. Ours is its successor.
SUCCESSORS = {"gpt-5-mini": "gpt-6.1-terra"}
MODULES = ["fraise_sdk"] + [
    module.name
    for module in pkgutil.walk_packages(fraise_sdk.__path__, "fraise_sdk.")
    if module.name not in PLUMBING
]


def public(module):
    """What a module exports or defines, as against what it merely imports."""
    names = getattr(module, "__all__", None) or [
        name
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__
        or (module.__name__.endswith("constants") and name.isupper())
    ]
    return [name for name in names if not name.startswith("_") and name not in PLUMBING]


def assert_accepts_the_same_calls(theirs, ours):
    wanted = dict(inspect.signature(theirs).parameters)
    offered = dict(inspect.signature(ours).parameters)
    wanted.pop("session", None)
    for place, (name, parameter) in enumerate(wanted.items()):
        assert offered[name].kind == parameter.kind, (ours, name)
        if parameter.kind != parameter.KEYWORD_ONLY:
            assert list(offered)[place] == name, (ours, name)
        # None stands for the memory's default graph, which is 0 unless it was given another.
        default = 0 if name == "graph" and offered[name].default is None else offered[name].default
        assert str(default) == str(SUCCESSORS.get(str(parameter.default), parameter.default)), name
    for name in offered.keys() - wanted.keys():
        assert offered[name].default is not inspect.Parameter.empty, (ours, name)


def assert_class_matches(theirs, ours):
    assert {base.__name__ for base in theirs.__mro__} <= {base.__name__ for base in ours.__mro__}
    if dataclasses.is_dataclass(theirs) or "__init__" in vars(theirs):
        assert_accepts_the_same_calls(theirs, ours)
    for name, member in inspect.getmembers(theirs, inspect.isroutine):
        if not name.startswith("_") and name not in PLUMBING and hasattr(member, "__code__"):
            assert_accepts_the_same_calls(member, getattr(ours, name))


@pytest.mark.parametrize("name", MODULES)
def test_each_module_offers_the_same_names_and_signatures(name):
    theirs = importlib.import_module(name)
    ours = importlib.import_module(name.replace("fraise_sdk", "fraise"))
    assert public(theirs) or name == "fraise_sdk.integrations"
    for member in public(theirs):
        wanted, offered = getattr(theirs, member), getattr(ours, member)
        if inspect.isfunction(wanted):
            assert_accepts_the_same_calls(wanted, offered)
        elif inspect.isclass(wanted):
            assert_class_matches(wanted, offered)
        else:
            assert offered == wanted or str(offered) == str(wanted).replace("_sdk", "")


PROGRAM = """
from fraise_sdk import FraiseAPIError, FraiseClient, FraiseError, FraiseQueryError
from fraise_sdk.models import Hit, RecallResult
from fraise_sdk.providers import Anchor, Embedder, Extractor

class Lengths(Embedder):
    def embed(self, text):
        return [len(text), 1]

class FirstWord(Extractor):
    def extract(self, text, context):
        seen[f"context of {text}"] = context.recent, [a.value for a in context.vocabulary]
        return [Anchor(text.split()[0], "entity")]

def values(result):
    return [hit.value for hit in result], len(result), bool(result), result.count, result.empty

def refusal(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except FraiseAPIError as error:
        return error.status_code, error.message in str(error)
    except FraiseQueryError:
        return "query"
    except FraiseError:
        return "other"

with FraiseClient(url + "/", timeout=20) as client:
    seen["server"] = client.health(), client.server_version(), client.check_compatibility()
    seen["settings"] = client.base_url == url, client.timeout
    nothing = client.explain("parrot")
    seen["empty"] = values(nothing), nothing.background, client.query("recall parrot")
    client.remember("Noor's parrot is turquoise", topics=["Pet Birds"], entities=["Noor"])
    client.remember("the top shelf holds seed", topics=["Pet Birds"])
    seen["hit"] = values(client.recall("parrot", top=1))
    seen["miss"] = values(client.recall("zebra"))
    seen["question"] = values(client.recall(query="what colour is Noor's parrot?"))
    seen["listing"] = values(client.recall(topics=["pet birds"]))
    seen["depth"] = values(client.recall("seed", topics=["pet birds"], depth=2, top=1))
    seen["reserved"] = values(client.recall("top"))
    seen["warned"] = len(client.recall("the", "parrot").warnings)
    (hit,) = client.explain("parrot").hits
    parts = hit.contributions
    seen["explain"] = parts[0].source, abs(sum(part.score for part in parts) - hit.score) < 1e-4
    seen["raw"] = client.query("remember@2 'it''s raw' topic:'a b'")["status"]
    seen["raw recall"] = client.query("recall@2 raw")["results"]["count"]
    client.query("remember@3 'a point' vec:$p", parameters={"p": [0.5, 0.5]})
    seen["vector"] = values(client.recall(vector=[0.5, 0.4], graph=3))
    seen["refusals"] = [
        refusal(client.recall),
        refusal(client.remember, " "),
        refusal(client.recall, "a", topics="birds"),
        refusal(client.recall, "parrot", embed=True),
        refusal(client.recall, "parrot", graph=9),
        refusal(client.remember, "a line", vector=[1], graph=3),
        refusal(client.query, "update x"),
    ]
seen["after closing"] = client.recall("parrot").count
client.close()

client = FraiseClient(url, embedder=Lengths(), extractor=FirstWord())
client.remember("Ilse keeps bees", graph=1)
client.remember("She sells honey by the jar", graph=1)
seen["extracted"] = values(client.recall(entities=["ilse"], graph=1))
seen["embedded"] = values(client.recall(query="zzzz zzzzz zzzz", graph=1, top=1))
seen["stats"] = [(row.id, row.vertices, row.edges, row.vectors) for row in client.stats()]
client.close()
seen["models"] = Hit("a", 1.0).contributions == [], len(RecallResult(0, [])) == 0
"""

EXPECTED = {
    "server": (True, "0.3.4", True),
    "settings": (True, 20),
    "empty": (([], 0, False, 0, True), 0.0, {}),
    "hit": (["Noor's parrot is turquoise"], 1, True, 1, False),
    "miss": ([], 0, False, 0, False),
    "question": (["Noor's parrot is turquoise"], 1, True, 1, False),
    "listing": (["the top shelf holds seed", "Noor's parrot is turquoise"], 2, True, 2, False),
    "depth": (["the top shelf holds seed"], 1, True, 1, False),
    "reserved": (["the top shelf holds seed"], 1, True, 1, False),
    "warned": 1,
    "explain": ("text", True),
    "raw": "ok",
    "raw recall": 1,
    "vector": (["a point"], 1, True, 1, False),
    "refusals": ["query", "query", "query", "other", *[(400, True)] * 3],
    "after closing": 1,
    "context of Ilse keeps bees": ((), []),
    "context of She sells honey by the jar": (("Ilse keeps bees",), ["ilse"]),
    "extracted": (["Ilse keeps bees"], 1, True, 1, False),
    "embedded": (["Ilse keeps bees"], 1, True, 1, False),
    "stats": [(0, 4, 3, 0), (1, 4, 2, 2), (2, 2, 1, 0), (3, 1, 0, 1)]
    + [(graph, 0, 0, 0) for graph in range(4, 8)],
    "models": (True, True),
}


@pytest.mark.parametrize("package", [fraise_sdk, fraise], ids=["theirs", "ours"])
def test_one_program_sees_the_same_under_either_package(start_server, package):
    seen = {}
    program = compile(PROGRAM.replace("fraise_sdk", package.__name__), "program.py", "exec")
    with warnings.catch_warnings(record=True, action="always") as caught:
        exec(program, {"__name__": "program", "url": start_server().url, "seen": seen})
    assert seen == EXPECTED
    ours = [warning for warning in caught if warning.category is package.FraiseWarning]
    assert [warning.filename for warning in ours] == ["program.py"] * 2


def test_the_program_calls_every_method_of_their_client():
    methods = [name for name in vars(fraise_sdk.FraiseClient) if not name.startswith("_")]
    assert [name for name in methods if f"client.{name}(" not in PROGRAM] == []
