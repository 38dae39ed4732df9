"""Find a model's files in a local folder or in Hugging Face's cache, or download them.

The "network" is the file with the neural network: ONNX, or safetensors that `bert` converts.
"""

import logging
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from .._core import forks
from .._core.config import DEFAULT_MODEL
from . import bert, cache, spec
from .spec import ModelError, Spec

MULTILINGUAL = "multilingual"

_QUANTISED, _SAFETENSORS = "onnx/model_quantized.onnx", "model.safetensors"
_NETWORKS = (_QUANTISED, "model_quantized.onnx", "onnx/model.onnx", "model.onnx", _SAFETENSORS)
_TOKENIZER = "tokenizer.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_HUB_SECONDS = 5

log = logging.getLogger("fraise")


class Files(NamedTuple):
    network: Path
    tokenizer: Path
    # The network's weights, if they are kept apart from it.
    weights: tuple[Path, ...]
    spec: Spec


class _Source(NamedTuple):
    repository: str
    revision: str | None = None
    networks: tuple[str, ...] = _NETWORKS
    # Whether the model may have configuration or weight files besides the network and tokenizer.
    has_extras: bool = True


# These are pinned to one revision and file, so that machines that share a store get the same model.
_KNOWN = {
    DEFAULT_MODEL: _Source(
        DEFAULT_MODEL, "751bff37182d3f1213fa05d7196b954e230abad9", (_QUANTISED,), has_extras=False
    ),
    MULTILINGUAL: _Source(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        (_SAFETENSORS,),
    ),
}


def find(name: str, downloads: bool = True) -> Files:
    """Return the files of the model with this name or folder, or raise `ModelError`."""
    if folder := _local_folder(name):
        if not (network := _network(folder, _NETWORKS)):
            raise ModelError(f"{folder} needs a {_TOKENIZER} and one of {', '.join(_NETWORKS)}")
    elif source := _hub_source(name):
        folder, network = _from_hub(name, source, downloads)
    else:
        raise ModelError(
            f"{name} is not a folder, a model's name such as {DEFAULT_MODEL}, {MULTILINGUAL} "
            "or none"
        )
    path = folder / network
    if network == _SAFETENSORS:
        path = bert.converted(name, path, spec.settings(folder / spec.CONFIG))
    weights = tuple(folder / file for file in _external_data(network) if (folder / file).is_file())
    return Files(path, folder / _TOKENIZER, weights, spec.read(name, folder))


def is_available(name: str) -> bool:
    """Return whether the model is one of Fraise's own, or is complete on this machine.

    A store may select its model only if this holds, so that it cannot cause an arbitrary download.
    """
    try:
        if name in _KNOWN:
            return True
        # On Windows, a path that starts with two slashes would contact another machine.
        if Path(name).is_absolute() and not re.match(r"[/\\]{2}", name):
            return bool(_network(Path(name), _NETWORKS))
        source = _hub_source(name)
        return bool(
            source and (found := _cached(source)) and not _next_missing_file(source, *found)
        )
    except OSError:
        return False


def is_downloaded(name: str) -> bool:
    """Return whether the model can be loaded offline."""
    if folder := _local_folder(name):
        return bool(_network(folder, _NETWORKS))
    source = _hub_source(name)
    return bool(source and _cached(source))


def full_name(name: str) -> str:
    """Return a name that means the same model from any working directory."""
    return str(folder.absolute()) if (folder := _local_folder(name)) else name


def _local_folder(name: str) -> Path | None:
    """Return the folder with this name, if any. "multilingual" always means the built-in model."""
    folder = Path(os.path.expanduser(name))  # noqa: PTH111
    return folder if name != MULTILINGUAL and os.path.isdir(folder) else None  # noqa: PTH112


def _hub_source(name: str) -> _Source | None:
    return _KNOWN.get(name) or (_Source(name) if _HUB_NAME.fullmatch(name) else None)


def _network(folder: Path, networks: tuple[str, ...]) -> str | None:
    """Return the first of these networks that the folder has, if it has a tokenizer too."""
    found = (name for name in networks if (folder / name).is_file())
    return next(found, None) if (folder / _TOKENIZER).is_file() else None


def _external_data(network: str) -> list[str]:
    """Return the names that exporters give to a separate file of an ONNX network's weights."""
    return [] if network == _SAFETENSORS else [f"{network}_data", f"{network}.data"]


def _from_hub(name: str, source: _Source, downloads: bool) -> tuple[Path, str]:
    if (cached := _cached(source)) is None:
        if not downloads:
            raise ModelError(f"{name} is not downloaded yet; `fraise embed` fetches it")
        return _download(name, source)
    folder, network = cached
    if downloads and _next_missing_file(source, folder, network):
        # Another program may have fetched only the files that it needed.
        try:
            networks = source.networks if network == _SAFETENSORS else (network,)
            return _download(name, source._replace(revision=folder.name, networks=networks))
        except ModelError as error:
            log.info("using the files of %s that are here already: %s", name, error)
    return folder, network


def _cached(source: _Source) -> tuple[Path, str] | None:
    """Find the model's folder and network in the hub's cache, without importing its slow client."""
    repository = cache.hub() / f"models--{source.repository.replace('/', '--')}"
    main = repository / "refs" / "main"
    revision = source.revision or (main.is_file() and main.read_text().strip())
    if not revision:
        return None
    folder = repository / "snapshots" / revision
    return (folder, network) if (network := _network(folder, source.networks)) else None


def _next_missing_file(source: _Source, folder: Path, network: str) -> str | None:
    """Return an optional file that is neither cached nor known to be absent from the hub."""
    if not source.has_extras:
        return None
    # An ONNX file on the hub is preferred to converting weights that happen to be cached.
    others = source.networks[:-1] if network == _SAFETENSORS else _external_data(network)
    for file in [*spec.sources(folder), *others]:
        if not ((folder / file).is_file() or _no_exist_marker(folder, file).is_file()):
            return file
    return None


def _no_exist_marker(folder: Path, file: str) -> Path:
    """Return the path at which the hub's cache records that a revision has no such file."""
    return folder.parent.parent / ".no_exist" / folder.name / file


def _download(name: str, source: _Source) -> tuple[Path, str]:
    """Download the model, and return its folder and the name of its network.

    Files are requested one by one, because `snapshot_download` needs the hub's listing API, which a
    plain file mirror lacks.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with forks.unforked():  # A child could not finish another thread's import.
        import huggingface_hub as hub
        import huggingface_hub.file_download
        from huggingface_hub.errors import HfHubHTTPError

    def exists(file: str) -> bool:
        # This makes one short attempt. A download retries for a long time, which would stall every
        # command on a machine that is offline.
        try:
            url = hub.hf_hub_url(source.repository, file, revision=source.revision)
            hub.get_hf_file_metadata(url, timeout=_HUB_SECONDS)
        except HfHubHTTPError as error:
            # Go by the status, because a mirror may omit the header that says what is missing.
            if getattr(error.response, "status_code", None) != 404:
                raise
            return False
        return True

    def fetch(file: str) -> Path:
        where = hub.hf_hub_download(
            source.repository, file, revision=source.revision, cache_dir=cache.hub()
        )
        return Path(where)

    try:
        network = next(filter(exists, source.networks), None)
        if network is None or not exists(_TOKENIZER):
            raise ModelError(
                f"{name} could not be downloaded: the hub has no such model with a {_TOKENIZER} "
                f"and ONNX or safetensors weights. Check its name, or choose {DEFAULT_MODEL}"
            )
        log.info("downloading the model %s, once", name)
        if not (sys.stderr and sys.stderr.isatty()):
            hub.utils.disable_progress_bars()  # type: ignore[attr-defined]
        folder = fetch(_TOKENIZER).parent
        while file := _next_missing_file(source, folder, network):
            if not exists(file):
                _no_exist_marker(folder, file).parent.mkdir(parents=True, exist_ok=True)
                _no_exist_marker(folder, file).touch()
            elif fetch(file) != folder / file:
                raise ModelError(f"{name} changed while it was downloaded; try again")
        if network == _SAFETENSORS:
            bert.check(name, spec.settings(folder / spec.CONFIG))
        # The network comes last, so that its presence means that the model is complete.
        fetch(network)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(
            f"{name} could not be downloaded ({type(error).__name__}); check its name and the "
            "network, or give --embedder a folder that holds it, or none"
        ) from error
    return folder, network
