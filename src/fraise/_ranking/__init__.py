"""Rank the facts of one graph for a query. `search.search` is the entry point.

A search gathers a pool of candidates (`candidates`), measures them (`features`), and sums the
features with fitted weights (`search`, `weights`). `updates` then reranks the best hits. A recall
that has nothing to search for is ordered by `listing` instead.

A "turn" is a fact that belongs to a thread (a conversation), and any other fact is "plain". An
"anchor" is a topic or an entity that a fact is filed under.
"""
