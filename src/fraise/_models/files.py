"""Find a model's two files: in a folder, in the hub's cache, or by downloading them once."""

import logging
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from .. import _forks
from .._config import DEFAULT_MODEL

# The ranking's weights were fitted on this very file.
_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_HUB_SECONDS = 5

log = logging.getLogger("fraise")


class ModelError(Exception):
    """The model cannot be used. The message names the cause and the repair."""


class Files(NamedTuple):
    network: Path
    tokenizer: Path


def find(name: str) -> Files:
    folder = Path(os.path.expanduser(name))  # noqa: PTH111
    if folder.is_dir():
        if (files := _within(folder)) is None:
            raise ModelError(f"{folder} needs a {_TOKENIZER} and one of {', '.join(_NETWORKS)}")
        return files
    if not _HUB_NAME.fullmatch(name):
        raise ModelError(f"{name} is not a folder, a model's name such as {DEFAULT_MODEL}, or none")
    return _cached(name) or _download(name)


def _within(folder: Path) -> Files | None:
    networks = [folder / name for name in _NETWORKS if (folder / name).is_file()]
    tokenizer = folder / _TOKENIZER
    return Files(networks[0], tokenizer) if networks and tokenizer.is_file() else None


def _cache() -> Path:
    home = os.environ.get("HF_HOME") or Path(
        os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface"
    )
    return Path(os.environ.get("HF_HUB_CACHE") or Path(home, "hub")).expanduser()


def _cached(name: str) -> Files | None:
    """Looked up by hand, since the hub's client is slow to import and asks the network anyway."""
    repository = _cache() / f"models--{name.replace('/', '--')}"
    main = repository / "refs" / "main"
    revision = _REVISIONS.get(name) or (main.is_file() and main.read_text().strip())
    return _within(repository / "snapshots" / revision) if revision else None


def _download(name: str) -> Files:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with _forks.unforked():  # A child could not finish another thread's import.
        import huggingface_hub as hub
        import huggingface_hub.file_download
        from huggingface_hub.errors import EntryNotFoundError

    revision = _REVISIONS.get(name)

    def exists(file: str) -> bool:
        # One try and a short wait. A download retries for long, which would stall every command
        # on a machine that is offline.
        try:
            url = hub.hf_hub_url(name, file, revision=revision)
            hub.get_hf_file_metadata(url, timeout=_HUB_SECONDS)
        except EntryNotFoundError:
            return False
        return True

    def fetch(file: str) -> Path:
        return Path(hub.hf_hub_download(name, file, revision=revision, cache_dir=_cache()))

    try:
        network = next(filter(exists, _NETWORKS), None)
        if network is not None:
            log.info("downloading the model %s, once", name)
            if not (sys.stderr and sys.stderr.isatty()):
                hub.utils.disable_progress_bars()  # type: ignore[attr-defined]
            return Files(fetch(network), fetch(_TOKENIZER))
    except Exception as error:
        raise ModelError(
            f"{name} could not be downloaded ({type(error).__name__}); check its name and the "
            "network, or give --embedder a folder that holds it, or none"
        ) from error
    raise ModelError(f"{name} has no ONNX file; choose a model with one, such as {DEFAULT_MODEL}")
