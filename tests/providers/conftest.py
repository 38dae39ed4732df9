import json
from collections.abc import Callable
from typing import NamedTuple

import pytest
from scripted import Scripted, chat_completion, claude_message

from fraise.providers.anthropic import AnthropicExtractor
from fraise.providers.openai import OpenAIExtractor


@pytest.fixture
def vendor():
    with Scripted() as fake:
        yield fake


class Llm(NamedTuple):
    """One vendor's real client on the fake."""

    vendor: Scripted
    kind: type
    client: Callable
    reply: Callable

    def extractor(self, **options):
        options = {"api_key": "tiny", "base_url": self.vendor.url, "max_retries": 0, **options}
        return self.kind(client=self.client(**options))

    def answers(self, *answers):
        """Each is the text of a reply, or a value for it to hold as JSON."""
        texts = [answer if isinstance(answer, str) else json.dumps(answer) for answer in answers]
        self.vendor.script[:] = map(self.reply, texts)

    def question(self):
        """What the model was last shown."""
        return json.loads(self.vendor.seen[-1].body["messages"][-1]["content"])


@pytest.fixture(params=["openai", "anthropic"])
def llm(request, vendor):
    if request.param == "openai":
        from openai import OpenAI

        return Llm(vendor, OpenAIExtractor, OpenAI, chat_completion)
    from anthropic import Anthropic

    def reply(text):
        thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
        return claude_message(thought, {"type": "text", "text": text})

    return Llm(vendor, AnthropicExtractor, Anthropic, reply)
