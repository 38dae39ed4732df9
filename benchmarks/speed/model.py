"""The default model by itself: what the peers embed with, and what Fraise's costs are held against.

Run as a script, it loads the network and the tokenizer that it is given, and reads one text.
"""

import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnxruntime
import tokenizers


class Bare:
    """One thread for each call, as in Fraise. Several threads may call it at once."""

    def __init__(self, network: str, tokenizer: str) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(network, options)
        cutter = tokenizers.Tokenizer.from_file(tokenizer)
        cutter.padding = cutter.truncation = None
        self._encode = cutter.compile().encode

    def feed(self, text: str) -> dict[str, np.ndarray]:
        ids = np.array([list(self._encode(text).ids)], np.int64)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}

    def forward(self, feed: dict[str, np.ndarray]) -> np.ndarray:
        return self._session.run(None, feed)[0][0]

    def embed(self, text: str) -> np.ndarray:
        vector = self.forward(self.feed(text)).mean(axis=0)
        return vector / np.linalg.norm(vector)


def paths() -> tuple[str, str]:
    from fraise._core.config import DEFAULT_MODEL
    from fraise._embedding.files import find

    files = find(DEFAULT_MODEL)
    return str(files.network), str(files.tokenizer)


if __name__ == "__main__":
    Bare(*sys.argv[1:3]).embed(sys.argv[3])
