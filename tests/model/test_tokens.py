"""Stores are shared between environments, so every release of tokenizers must cut text alike."""

from fraise._embedding import files
from fraise._embedding.tokenizer import Splitter, start_loading

WORDS = ["Turquoise,", "naïve", "[SEP]", "雪", "x86_64", "🦜"]
IDS = [[28653, 1010], [15743], [1031, 19802, 1033], [100], [1060, 20842, 1035, 4185], [100]]


def test_words_are_cut_into_the_same_tokens(model):
    splitter = Splitter(start_loading(files.find(model).tokenizer).result())
    assert (splitter.opening, splitter.closing) == ([101], [102])
    assert [splitter.word(word).ids for word in WORDS] == IDS
