"""One graph as arrays: its columns, postings and vectors. No I/O, no clock, and no weights."""
