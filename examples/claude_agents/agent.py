"""A Claude agent that remembers from one run to the next.

    pip install '.[claude-agent-sdk]'
    export ANTHROPIC_API_KEY=...
    python agent.py "My parrot is called Mango."
    python agent.py "What is my parrot called?"

The memory is the graph "assistant" of the default store, or of the store named by FRAISE_DB.
"""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, ResultMessage

import fraise
from fraise.integrations.claude_agents import allowed_tools, memory_server


async def main(message: str) -> None:
    async with fraise.open_async(graph="assistant") as memory:
        options = ClaudeAgentOptions(
            system_prompt="Recall before you answer, and remember what the user tells you.",
            mcp_servers={"fraise_memory": memory_server(memory)},
            allowed_tools=allowed_tools(),
            # No shell, files or local settings: the memory is all that this agent has.
            tools=[],
            setting_sources=[],
            env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        )
        async with ClaudeSDKClient(options) as claude:
            await claude.query(message)
            async for reply in claude.receive_response():
                if isinstance(reply, ResultMessage):
                    print(reply.result)


if __name__ == "__main__":
    asyncio.run(main(" ".join(sys.argv[1:]) or "What do you know about me?"))
