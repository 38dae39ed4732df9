"""The MCP server's tools: `recall`, `remember` and `forget`, each of which takes FQL.

`definitions` describes them, `calls` runs them, and `wording` and `fitting` shape their answers.
Only `protocol` imports the MCP SDK, which takes about a second.
"""
