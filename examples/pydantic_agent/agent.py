"""A Pydantic AI agent that remembers from one run to the next.

    pip install '.[pydantic-ai]' 'pydantic-ai-slim[openai]'
    export OPENAI_API_KEY=...
    python agent.py "My parrot is called Mango."
    python agent.py "What is my parrot called?"

The memory is the graph "assistant" of the default store, or of the store named by FRAISE_DB.
For another server with the Responses API, set OPENAI_BASE_URL and MODEL.
"""

import asyncio
import os
import sys

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIResponsesModel

import fraise
from fraise.integrations.pydantic_ai import memory_toolset


async def main(message: str) -> None:
    with fraise.open(graph="assistant") as memory:
        agent = Agent(
            OpenAIResponsesModel(os.environ.get("MODEL", "gpt-6.1-terra")),
            instructions="Recall before you answer, and remember what the user tells you.",
            toolsets=[memory_toolset(memory)],
        )
        print((await agent.run(message)).output)


if __name__ == "__main__":
    os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")
    asyncio.run(main(" ".join(sys.argv[1:]) or "What do you know about me?"))
