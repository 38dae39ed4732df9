"""How a model is meant to be used, as its files say, or else as its makers document."""

import json
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .errors import ModelError

Pooling = Literal["mean", "cls", "max", "lasttoken"]

CONFIG = "config.json"
_MODULES, _PROMPTS = "modules.json", "config_sentence_transformers.json"
_POOLINGS: dict[str, Pooling] = {"cls": "cls", "max": "max", "lasttoken": "lasttoken"}


class Spec(NamedTuple):
    pooling: Pooling = "mean"
    query_prefix: str = ""
    fact_prefix: str = ""
    pools_prefix: bool = True


# By the last part of a name, so that exports and copies in folders are known too.
_DOCUMENTED = {
    r"(multilingual-)?e5-(small|base|large)(-v2)?": Spec("mean", "query: ", "passage: "),
    r"bge-(small|base|large)-en(-v1\.5)?": Spec(
        "cls", "Represent this sentence for searching relevant passages: "
    ),
}


def read(name: str, folder: Path) -> Spec:
    known = (spec for names, spec in _DOCUMENTED.items() if re.fullmatch(names, Path(name).name))
    spec = next(known, Spec())
    if pooling := settings(folder / _pooling_file(folder)):
        spec = spec._replace(
            pooling=_pooling(pooling), pools_prefix=bool(pooling.get("include_prompt", True))
        )
    prompts = settings(folder / _PROMPTS).get("prompts") or {}
    if not isinstance(prompts, dict) or not all(isinstance(p, str) for p in prompts.values()):
        raise ModelError(f'"prompts" in {folder / _PROMPTS} must map names to text; mend it')
    query = prompts.get("query", "")
    fact = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), "")
    # Empty prompts say nothing: sentence-transformers writes them into whatever it saves.
    return spec._replace(query_prefix=query, fact_prefix=fact) if query or fact else spec


def sources(folder: Path) -> list[str]:
    """The files that describe a model. The last one's name is in an earlier one."""
    return [CONFIG, _MODULES, _PROMPTS, _pooling_file(folder)]


def settings(path: Path) -> dict[str, Any]:
    """Empty if there is no such file."""
    found: dict[str, Any] = _json(path, dict)
    return found


def _pooling(config: dict[str, Any]) -> Pooling:
    """Newer files name the mode, and older ones have a switch for each."""
    switched = (key for key, on in config.items() if key.startswith("pooling_mode_") and on)
    mode = str(config.get("pooling_mode") or next(switched, ""))
    return next((pooling for word, pooling in _POOLINGS.items() if word in mode), "mean")


def _pooling_file(folder: Path) -> str:
    for module in _json(folder / _MODULES, list):
        pools = isinstance(module, dict) and str(module.get("type")).endswith(".Pooling")
        if pools and re.fullmatch(r"\w+", path := str(module.get("path")), re.ASCII):
            return f"{path}/{CONFIG}"
    return f"1_Pooling/{CONFIG}"


def _json(path: Path, kind: type) -> Any:
    try:
        found = json.loads(path.read_bytes()) if path.is_file() else kind()
    except (OSError, ValueError):
        found = None
    if not isinstance(found, kind):
        raise ModelError(f"{path} cannot be read as a model's JSON file; mend or delete it")
    return found
