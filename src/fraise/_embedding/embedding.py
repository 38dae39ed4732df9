"""What a model makes of a passage. It is apart from the model, whose runtime is slow to import."""

from typing import Any, NamedTuple

from numpy.typing import NDArray


class Embedding(NamedTuple):
    # The sentence vector, of length 1.
    vector: NDArray[Any]
    # For each token that is neither punctuation nor part of a stop word: the signs of its output,
    # packed into a row of bytes, and the search term of its word.
    bits: NDArray[Any]
    terms: list[int]
    # Unrelated texts rarely pass this cosine, so below it meaning alone makes no hit.
    floor: float
