"""Vectors from Hugging Face's inference API, or from an endpoint of your own."""

import os
from collections.abc import Sequence
from typing import Any

from ._vendors import TIMEOUT_SECONDS, embed_in_batches
from .base import Embedder

__all__ = ["HuggingFaceEmbedder"]

# A text-embeddings-inference server accepts this many by default.
_BATCH_TEXTS = 32


class HuggingFaceEmbedder(Embedder):
    """Get vectors from `model`, which is a sentence embedding model's name or an endpoint's URL.

    Without a `client`, an InferenceClient is made with `api_key` or the variable HF_TOKEN.
    `dimensions` and `normalize` are passed to the API.
    """

    def __init__(
        self,
        model: str = "sentence-transformers/all-MiniLM-L6-v2",
        *,
        client: object | None = None,
        dimensions: int | None = None,
        normalize: bool | None = None,
        api_key: str | None = None,
    ) -> None:
        if client is None:
            os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
            from huggingface_hub import InferenceClient

            client = InferenceClient(api_key=api_key, timeout=TIMEOUT_SECONDS)
        self._client: Any = client
        options = {"model": model, "dimensions": dimensions, "normalize": normalize}
        self._options = {name: value for name, value in options.items() if value is not None}

    def embed(self, text: str) -> Sequence[float]:
        """Return the text's vector, or raise ValueError if the model gives one for each token."""
        answer = self._request(text)
        # Some servers answer a lone text as a batch of one.
        return _sentence_vector(
            answer[0] if len(answer) == 1 and isinstance(answer[0], list) else answer
        )

    def embed_many(self, texts: Sequence[str]) -> list[list[float]]:
        """Return the texts' vectors in order, asking for 32 at a time."""
        return embed_in_batches(
            lambda batch: list(map(_sentence_vector, self._request(batch))), texts, _BATCH_TEXTS
        )

    def _request(self, texts: str | list[str]) -> list[Any]:
        answer = self._client.feature_extraction(texts, **self._options)
        return list(answer.tolist() if hasattr(answer, "tolist") else answer)


def _sentence_vector(vector: object) -> list[float]:
    if not isinstance(vector, list) or not vector or isinstance(vector[0], list):
        raise ValueError(
            "the model did not give one vector for the whole text; choose a sentence embedding "
            "model, such as one from sentence-transformers"
        )
    return list(map(float, vector))
