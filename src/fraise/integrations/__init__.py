"""Memory for agent frameworks. Each module needs its own extra, and none is imported here.

claude_agents    the Claude Agent SDK     fraisedb[claude-agent-sdk]
openai_agents    the OpenAI Agents SDK    fraisedb[openai-agents]
langgraph        a LangGraph store        fraisedb[langgraph]
pydantic_ai      a Pydantic AI toolset    fraisedb[pydantic-ai]
"""
