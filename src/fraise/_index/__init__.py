"""The in-memory index of one graph: columns, posting lists and vectors, all as NumPy arrays.

A graph is one named collection of facts. A fact has a key in the store and a row in the index. It
may be filed under anchors (topics and entities), and it may be a turn of a thread (a conversation).
This package does no I/O, reads no clock, and knows none of the ranking's weights.
"""
