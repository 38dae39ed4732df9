"""How much each feature counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

# Between unit vectors 1 / (1 + distance) varies over a narrow range, and needs this to count.
VECTOR = 2.0

PLAIN: Weights = {
    "tokens": 0.686,
    "time": 0.262,
    "meaning": 0.258,
    "substance": 0.083,
    "when": 0.064,
    "text": 0.056,
    "entity": 0.028,
}
TURN: Weights = {
    "thread": 0.315,
    "time": 0.248,
    "window": 0.246,
    "lead-in": 0.206,
    "meaning": 0.141,
    "tokens": 0.121,
    "question": 0.092,
    "when": 0.059,
    "text": 0.049,
    "opening": 0.045,
    "entity": 0.03,
    "exchange": 0.027,
    "echo": 0.02,
    "dated": 0.016,
    "statement": 0.015,
    "personal": 0.014,
    "substance": 0.0,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "time": 0.493,
    "when": 0.147,
    "substance": 0.132,
    "entity": 0.097,
}
TURN_TEXT_ONLY: Weights = {
    "time": 0.494,
    "thread": 0.294,
    "text": 0.187,
    "exchange": 0.175,
    "window": 0.15,
    "lead-in": 0.116,
    "echo": 0.086,
    "when": 0.086,
    "entity": 0.08,
    "opening": 0.079,
    "personal": 0.05,
    "substance": 0.05,
    "statement": 0.035,
    "dated": 0.033,
}
