"""An OpenAI agent that remembers from one run to the next.

    pip install '.[openai-agents]'
    export OPENAI_API_KEY=...
    python agent.py "My parrot is called Mango."
    python agent.py "What is my parrot called?"

The memory is the graph "assistant" of the default store, or of the store named by FRAISE_DB.
For another server with the Responses API, set OPENAI_BASE_URL and MODEL.
"""

import asyncio
import os
import sys

from agents import Agent, OpenAIResponsesModel, RunConfig, Runner
from openai import AsyncOpenAI

import fraise
from fraise.integrations.openai_agents import memory_tools


async def main(message: str) -> None:
    async with fraise.open_async(graph="assistant") as memory, AsyncOpenAI() as openai:
        agent = Agent(
            name="Assistant",
            instructions="Recall before you answer, and remember what the user tells you.",
            model=OpenAIResponsesModel(os.environ.get("MODEL", "gpt-6.1-terra"), openai),
            tools=memory_tools(memory),
        )
        result = await Runner.run(agent, message, run_config=RunConfig(tracing_disabled=True))
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:]) or "What do you know about me?"))
