"""OpenAI, and servers with its API such as Ollama and llama.cpp. Needs `fraisedb[openai]`.

Without a `client`, each class makes one for OpenAI with `api_key` or the variable OPENAI_API_KEY.
A `base_url` is sent no key, id or header from the environment.
"""

from collections.abc import Sequence
from typing import Any

from .._core.installing import needing
from ..errors import FraiseError
from ._vendors import NO_KEY, TIMEOUT_SECONDS, LanguageModel, check_stop_reason, embed_in_batches
from .base import Embedder

__all__ = ["OpenAIEmbedder", "OpenAIExtractor"]

_BATCH_TEXTS = 2048


class OpenAIEmbedder(Embedder):
    """Get vectors from the embeddings API. `dimensions` shortens them, if the model can."""

    def __init__(
        self,
        model: str = "text-embedding-3-small",
        *,
        client: object | None = None,
        dimensions: int | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
    ) -> None:
        self._client: Any = _connect(api_key, base_url) if client is None else client
        self._options: dict[str, Any] = {"model": model}
        if dimensions is not None:
            self._options["dimensions"] = dimensions

    def embed(self, text: str) -> Sequence[float]:
        return self.embed_many([text])[0]

    def embed_many(self, texts: Sequence[str]) -> list[list[float]]:
        """Return the texts' vectors in order, using as few requests as the API's limits allow."""
        return embed_in_batches(self._request, texts, _BATCH_TEXTS)

    def _request(self, texts: list[str]) -> list[list[float]]:
        items = self._client.embeddings.create(input=texts, **self._options).data or ()
        return [list(item.embedding) for item in sorted(items, key=lambda item: item.index or 0)]


class OpenAIExtractor(LanguageModel):
    """Ask for a message's anchors, or for its facts in `Memory.distill`, in one chat completion."""

    def __init__(
        self,
        model: str = "gpt-6.1-terra",
        *,
        client: object | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
    ) -> None:
        self._client: Any = _connect(api_key, base_url) if client is None else client
        self._model = model

    def _ask(self, instructions: str, question: str, schema: dict[str, Any]) -> str | None:
        reply = self._client.chat.completions.create(
            model=self._model,
            messages=[
                {"role": "system", "content": instructions},
                {"role": "user", "content": question},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
        )
        if not getattr(reply, "choices", None):
            raise FraiseError("the reply is not a chat completion; check the address")
        choice = reply.choices[0]
        # A filtered choice may come with no message at all.
        message = getattr(choice, "message", None)
        refused = getattr(message, "refusal", None)
        check_stop_reason("refusal" if refused else getattr(choice, "finish_reason", None))
        answer: str | None = getattr(message, "content", None)
        return answer


def _connect(api_key: str | None, base_url: str | None) -> object:
    with needing("openai"):
        import openai

    key = api_key or (NO_KEY if base_url else None)
    client = openai.OpenAI(api_key=key, base_url=base_url, timeout=TIMEOUT_SECONDS)
    if base_url:
        # The client took these from the environment, where they are meant for OpenAI. It has no
        # argument that stops it, and a copy of it would read them again.
        client.organization = client.project = client.admin_api_key = None
        client._custom_headers = {}
    return client
