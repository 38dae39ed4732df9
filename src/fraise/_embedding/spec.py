"""Read how a model must be used, which is its pooling and its prefixes, from its JSON files."""

import json
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple


class ModelError(Exception):
    """The model cannot be used. The message names the cause and the repair."""


Pooling = Literal["mean", "cls", "max", "lasttoken"]

CONFIG = "config.json"
_MODULES, _PROMPTS = "modules.json", "config_sentence_transformers.json"
_POOLINGS: tuple[Pooling, ...] = ("cls", "max", "lasttoken")


class Spec(NamedTuple):
    pooling: Pooling = "mean"
    query_prefix: str = ""
    fact_prefix: str = ""
    # Whether the prefix's tokens are included in the pooling.
    pools_prefix: bool = True


# These models' files omit what their authors document. They are matched by the last part of the
# name, so that exports and local copies match too.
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
    fact = prompts.get("document") or prompts.get("passage") or prompts.get("corpus", "")
    # Empty prompts are ignored, because sentence-transformers writes them into every model.
    return spec._replace(query_prefix=query, fact_prefix=fact) if query or fact else spec


def sources(folder: Path) -> list[str]:
    """Return the names of the files that describe a model. The last depends on modules.json."""
    return [CONFIG, _MODULES, _PROMPTS, _pooling_file(folder)]


def settings(path: Path) -> dict[str, Any]:
    """Return the contents of a JSON file, or an empty dict if there is no such file."""
    found: dict[str, Any] = _json(path, dict)
    return found


def _pooling(config: dict[str, Any]) -> Pooling:
    """Return the pooling mode. Newer files name it, and older ones have a flag for each mode."""
    switched = (key for key, on in config.items() if key.startswith("pooling_mode_") and on)
    mode = str(config.get("pooling_mode") or next(switched, ""))
    return next((pooling for pooling in _POOLINGS if pooling in mode), "mean")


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
