"""Claude as an extractor. Anthropic serves no embeddings. Needs `fraisedb[anthropic]`."""

from typing import Any

from .._core.installing import needing
from ..errors import FraiseError
from ._vendors import NO_KEY, TIMEOUT_SECONDS, LanguageModel, check_stop_reason

__all__ = ["AnthropicExtractor"]

_ANSWER_TOKENS = 8192


class AnthropicExtractor(LanguageModel):
    """Ask Claude for a message's anchors, or for its facts in `Memory.distill`, in one request.

    Without a `client`, one is made for Anthropic with `api_key` or the variable ANTHROPIC_API_KEY.
    A `base_url` is sent no key or header from the environment.
    """

    def __init__(
        self,
        model: str = "claude-haiku-5-5",
        *,
        client: object | None = None,
        api_key: str | None = None,
        base_url: str | None = None,
    ) -> None:
        self._client: Any = client
        if client is None:
            with needing("anthropic"):
                import anthropic

            key = api_key or (NO_KEY if base_url else None)
            self._client = anthropic.Anthropic(
                api_key=key, base_url=base_url, timeout=TIMEOUT_SECONDS
            )
            if base_url:
                # These are ANTHROPIC_CUSTOM_HEADERS, which no argument stops the client reading.
                self._client._custom_headers = {}
        self._model = model

    def _ask(self, instructions: str, question: str, schema: dict[str, Any]) -> str:
        reply = self._client.messages.create(
            model=self._model,
            max_tokens=_ANSWER_TOKENS,
            system=instructions,
            messages=[{"role": "user", "content": question}],
            output_config={"format": {"type": "json_schema", "schema": schema}},
        )
        check_stop_reason(getattr(reply, "stop_reason", None))
        if getattr(reply, "content", None) is None:
            raise FraiseError("the reply is not a message; check the address")
        return "".join(block.text for block in reply.content if block.type == "text")
