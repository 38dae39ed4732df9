"""How much each signal counts, for plain facts and for turns, with the model and without.

The four tables are written by benchmarks/fit.py.
"""

Weights = dict[str, float]

PLAIN: Weights = {
    "text": 0.15,
    "meaning": 0.25,
    "tokens": 0.6,
    "entity": 0.05,
    "time": 0.2,
    "substance": 0.1,
}
TURN: Weights = {
    "text": 0.05,
    "meaning": 0.15,
    "tokens": 0.3,
    "entity": 0.05,
    "time": 0.2,
    "substance": 0.1,
    "tokens-window": 0.3,
    "text-window": 0.15,
}
PLAIN_TEXT_ONLY: Weights = {"text": 1.0, "entity": 0.1, "time": 0.4, "substance": 0.1}
TURN_TEXT_ONLY: Weights = {
    "text": 0.3,
    "entity": 0.1,
    "time": 0.4,
    "substance": 0.1,
    "text-window": 0.5,
    "text-thread": 0.2,
}
