"""How much each feature counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

# Between unit vectors 1 / (1 + distance) varies over a narrow range, and needs this to count.
VECTOR = 2.0

PLAIN: Weights = {
    "tokens": 0.669,
    "time": 0.285,
    "meaning": 0.195,
    "text": 0.137,
    "substance": 0.116,
    "when": 0.058,
    "entity": 0.028,
}
TURN: Weights = {
    "thread": 0.278,
    "window": 0.27,
    "lead-in": 0.222,
    "time": 0.167,
    "question": 0.104,
    "when": 0.089,
    "meaning": 0.077,
    "substance": 0.071,
    "exchange": 0.068,
    "opening": 0.049,
    "text": 0.038,
    "entity": 0.035,
    "statement": 0.02,
    "tokens": 0.009,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "time": 0.498,
    "when": 0.12,
    "substance": 0.116,
    "entity": 0.047,
}
TURN_TEXT_ONLY: Weights = {
    "time": 0.235,
    "thread": 0.225,
    "lead-in": 0.177,
    "when": 0.159,
    "exchange": 0.149,
    "window": 0.145,
    "opening": 0.094,
    "substance": 0.09,
    "entity": 0.064,
    "text": 0.063,
    "reply": 0.059,
    "statement": 0.037,
}
