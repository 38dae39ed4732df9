"""Readers of notes: Markdown, as the usual note-taking programs write it, and plain text."""
