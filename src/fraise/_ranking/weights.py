"""How much each feature counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/recall/fit.py.
"""

Weights = dict[str, float]

# Between unit vectors 1 / (1 + distance) varies over a narrow range, and needs this to count.
VECTOR = 2.0

PLAIN: Weights = {
    "tokens": 0.83,
    "paraphrase": 0.787,
    "time": 0.273,
    "meaning": 0.11,
    "substance": 0.093,
    "when": 0.067,
    "text": 0.059,
    "entity": 0.03,
}
TURN: Weights = {
    "thread": 0.342,
    "time": 0.271,
    "window": 0.27,
    "lead-in": 0.227,
    "meaning": 0.153,
    "tokens": 0.114,
    "question": 0.096,
    "when": 0.065,
    "paraphrase": 0.064,
    "text": 0.053,
    "opening": 0.049,
    "exchange": 0.038,
    "entity": 0.032,
    "echo": 0.022,
    "dated": 0.018,
    "statement": 0.017,
    "personal": 0.015,
    "substance": 0.0,
}
PLAIN_TEXT_ONLY: Weights = {
    "text": 1.0,
    "time": 0.493,
    "when": 0.147,
    "substance": 0.133,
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
