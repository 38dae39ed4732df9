"""Stores are shared between environments, so every release of tokenizers must cut text alike."""

from fraise._models import files
from fraise._models.embedder import Embedder

WORDS = ["Turquoise,", "naïve", "[SEP]", "雪", "x86_64", "🦜"]
IDS = [[28653, 1010], [15743], [1031, 19802, 1033], [100], [1060, 20842, 1035, 4185], [100]]


def test_words_are_cut_into_the_same_tokens(model):
    loaded = Embedder(model, files.find(model))
    assert (loaded._opening, loaded._closing) == ([101], [102])
    assert [loaded._tokenise(word).ids for word in WORDS] == IDS
