"""How much each feature counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

# Between unit vectors 1 / (1 + distance) varies over a narrow range, and needs this to count.
VECTOR = 2.0

PLAIN: Weights = {
    "tokens": 0.775,
    "episode": 0.517,
    "time": 0.21,
    "meaning": 0.18,
    "substance": 0.091,
    "when": 0.055,
    "text": 0.044,
    "entity": 0.022,
}
TURN: Weights = {
    "thread": 0.353,
    "time": 0.243,
    "window": 0.221,
    "lead-in": 0.212,
    "meaning": 0.132,
    "tokens": 0.094,
    "question": 0.081,
    "when": 0.054,
    "text": 0.046,
    "opening": 0.043,
    "echo": 0.03,
    "entity": 0.029,
    "exchange": 0.023,
    "personal": 0.021,
    "dated": 0.015,
    "statement": 0.013,
    "substance": 0.002,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "episode": 0.582,
    "time": 0.392,
    "substance": 0.169,
    "when": 0.116,
    "entity": 0.072,
}
TURN_TEXT_ONLY: Weights = {
    "time": 0.464,
    "thread": 0.285,
    "text": 0.158,
    "exchange": 0.156,
    "substance": 0.13,
    "window": 0.124,
    "lead-in": 0.123,
    "echo": 0.1,
    "when": 0.081,
    "entity": 0.075,
    "opening": 0.075,
    "personal": 0.05,
    "statement": 0.03,
    "dated": 0.027,
}
