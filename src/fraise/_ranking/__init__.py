"""The steps of a ranking: candidates, features and score. `_engine/recall.py` runs them."""
