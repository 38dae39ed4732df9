"""Readers of conversations: chat exports, message lists and coding agents' transcripts."""
