"""How much each feature counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

# The weight of a caller's vector. It is high because 1 / (1 + distance) varies little between unit
# vectors.
VECTOR = 2.0

PLAIN: Weights = {
    "paraphrase": 0.878,
    "tokens": 0.831,
    "time": 0.262,
    "meaning": 0.11,
    "text": 0.059,
    "when": 0.054,
    "substance": 0.052,
    "entity": 0.029,
}
TURN: Weights = {
    "thread": 0.326,
    "time": 0.26,
    "window": 0.26,
    "lead-in": 0.217,
    "meaning": 0.145,
    "tokens": 0.112,
    "question": 0.093,
    "paraphrase": 0.064,
    "when": 0.062,
    "text": 0.051,
    "opening": 0.047,
    "exchange": 0.035,
    "entity": 0.031,
    "echo": 0.02,
    "dated": 0.017,
    "statement": 0.016,
    "personal": 0.015,
    "substance": 0.0,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "time": 0.42,
    "when": 0.111,
    "entity": 0.106,
    "substance": 0.016,
}
TURN_TEXT_ONLY: Weights = {
    "time": 0.445,
    "thread": 0.256,
    "text": 0.169,
    "exchange": 0.157,
    "window": 0.137,
    "lead-in": 0.106,
    "when": 0.078,
    "echo": 0.077,
    "entity": 0.072,
    "opening": 0.071,
    "substance": 0.05,
    "personal": 0.045,
    "statement": 0.031,
    "dated": 0.03,
}
