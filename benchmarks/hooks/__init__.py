"""Replay real coding sessions through the hook, and measure what it tells."""
