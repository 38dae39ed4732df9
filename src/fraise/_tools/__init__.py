"""The tools that a model is given, over MCP and in agent frameworks, and what they share."""
