"""How much each signal counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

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
    "thread": 0.279,
    "window": 0.27,
    "lead-in": 0.221,
    "time": 0.166,
    "question": 0.103,
    "when": 0.088,
    "meaning": 0.077,
    "substance": 0.071,
    "exchange": 0.068,
    "opening": 0.048,
    "text": 0.038,
    "entity": 0.035,
    "statement": 0.02,
    "tokens": 0.008,
    "reply": 0.0,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "time": 0.458,
    "substance": 0.175,
    "when": 0.149,
    "entity": 0.056,
}
TURN_TEXT_ONLY: Weights = {
    "time": 0.249,
    "thread": 0.239,
    "lead-in": 0.187,
    "when": 0.168,
    "exchange": 0.158,
    "window": 0.154,
    "opening": 0.099,
    "substance": 0.095,
    "entity": 0.068,
    "text": 0.067,
    "reply": 0.063,
    "statement": 0.04,
}
