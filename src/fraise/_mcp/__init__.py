"""MCP. Only `protocol` and `stdio` import the SDK, which takes about a second."""
