"""How much each feature counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

# Between unit vectors 1 / (1 + distance) varies over a narrow range, and needs this to count.
VECTOR = 2.0

PLAIN: Weights = {
    "tokens": 0.684,
    "time": 0.266,
    "meaning": 0.261,
    "substance": 0.087,
    "when": 0.065,
    "text": 0.056,
    "entity": 0.028,
}
TURN: Weights = {
    "thread": 0.359,
    "time": 0.247,
    "window": 0.225,
    "lead-in": 0.216,
    "meaning": 0.134,
    "tokens": 0.095,
    "question": 0.083,
    "when": 0.055,
    "text": 0.047,
    "opening": 0.044,
    "echo": 0.03,
    "entity": 0.03,
    "exchange": 0.024,
    "personal": 0.022,
    "dated": 0.015,
    "statement": 0.014,
    "substance": 0.002,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "time": 0.492,
    "substance": 0.153,
    "when": 0.146,
    "entity": 0.099,
}
TURN_TEXT_ONLY: Weights = {
    "time": 0.467,
    "thread": 0.287,
    "text": 0.159,
    "exchange": 0.157,
    "substance": 0.131,
    "window": 0.125,
    "lead-in": 0.124,
    "echo": 0.101,
    "when": 0.082,
    "entity": 0.076,
    "opening": 0.075,
    "personal": 0.051,
    "statement": 0.03,
    "dated": 0.027,
}
