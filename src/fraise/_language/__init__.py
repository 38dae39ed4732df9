"""Text analysis for search: terms, dates, excerpts, and cues in a text's wording.

This package does no I/O and reads no clock.
"""
