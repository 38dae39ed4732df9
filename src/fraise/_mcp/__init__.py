"""MCP through the official SDK, which takes about a second to import. The tools are in `_tools`."""
