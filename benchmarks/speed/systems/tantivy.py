"""tantivy, with English stemming and the text in its document store."""

import re
from collections.abc import Iterator

import tantivy
from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from ..data import Turn
from ..embedded import Read
from ..workload import TOP, Query
from . import System


class Tantivy(System):
    tokenizer = "en_stem"

    def fill(self, turns: list[Turn], reads: Iterator[Read]) -> None:
        schema = tantivy.SchemaBuilder()
        # No phrase is searched for, so it need not keep positions.
        schema.add_text_field("text", True, tokenizer_name=self.tokenizer, index_option="freq")
        schema.add_text_field("topic", True, tokenizer_name="raw", index_option="basic")
        index = self._equipped(tantivy.Index(schema.build(), str(self.folder)))
        # One thread with room for everything writes one segment, which is the quickest to search.
        writer = index.writer(1_000_000_000, 1)
        for turn in turns:
            writer.add_document(tantivy.Document(text=turn.text, topic=turn.topic))
        writer.commit()
        writer.wait_merging_threads()

    def open(self) -> None:
        self._index = self._equipped(tantivy.Index.open(str(self.folder)))
        self._searcher = self._index.searcher()

    def answer(self, query: Query) -> list[str]:
        # Its query language gives a meaning to punctuation, and to AND in capitals.
        words = " ".join(re.findall(r"[^\W_]+", query.text.lower()))
        parsed = self._index.parse_query(words, ["text"])
        # Counting every match would stop it from skipping blocks that cannot reach the top.
        hits = self._searcher.search(parsed, TOP, count=False).hits
        return [self._searcher.doc(address).get_first("text") for _, address in hits]

    def _equipped(self, index: tantivy.Index) -> tantivy.Index:
        return index


class WithStopWords(Tantivy):
    """Also with its list of English stop words, which spares it the longest postings."""

    tokenizer = "en_stop_stem"

    def _equipped(self, index: tantivy.Index) -> tantivy.Index:
        steps = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.lowercase())
        steps = steps.filter(Filter.stopword("english")).filter(Filter.stemmer("english"))
        index.register_tokenizer(self.tokenizer, steps.build())
        return index
