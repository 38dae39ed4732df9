"""How much each feature counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

# Between unit vectors 1 / (1 + distance) varies over a narrow range, and needs this to count.
VECTOR = 2.0

PLAIN: Weights = {
    "tokens": 0.738,
    "episode": 0.477,
    "meaning": 0.217,
    "time": 0.209,
    "text": 0.045,
    "when": 0.031,
    "entity": 0.022,
    "substance": 0.0,
}
TURN: Weights = {
    "thread": 0.314,
    "time": 0.214,
    "window": 0.196,
    "lead-in": 0.188,
    "meaning": 0.117,
    "tokens": 0.083,
    "question": 0.072,
    "when": 0.048,
    "text": 0.041,
    "opening": 0.039,
    "echo": 0.027,
    "entity": 0.026,
    "exchange": 0.021,
    "personal": 0.019,
    "dated": 0.013,
    "statement": 0.012,
    "substance": 0.002,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "episode": 0.52,
    "time": 0.376,
    "entity": 0.078,
    "when": 0.076,
    "substance": 0.0,
}
TURN_TEXT_ONLY: Weights = {
    "time": 0.395,
    "thread": 0.244,
    "text": 0.135,
    "exchange": 0.134,
    "substance": 0.112,
    "lead-in": 0.106,
    "window": 0.106,
    "echo": 0.085,
    "when": 0.069,
    "entity": 0.065,
    "opening": 0.064,
    "personal": 0.043,
    "statement": 0.025,
    "dated": 0.023,
}
