"""Wire Fraise into coding agents: their hooks, and the settings that call them."""
