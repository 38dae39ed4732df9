"""How well Fraise finds things, measured through its public API."""
