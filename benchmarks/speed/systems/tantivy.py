"""tantivy, with English stemming and the text in its document store."""

import tantivy

from ..data import Facts
from ..workload import TOP, Query
from . import System


class Tantivy(System):
    def fill(self, facts: Facts, vectors: None) -> None:
        schema = tantivy.SchemaBuilder()
        # No phrase is searched for, so it need not keep positions.
        schema.add_text_field("text", stored=True, tokenizer_name="en_stem", index_option="freq")
        for name in ("topic", "entity"):
            schema.add_text_field(name, stored=True, tokenizer_name="raw", index_option="basic")
        # One thread with room for everything writes one segment, which is the quickest to search.
        writer = tantivy.Index(schema.build(), str(self.folder)).writer(1_000_000_000, 1)
        for text, topic, entities in zip(facts.texts, facts.topics, facts.entities, strict=True):
            writer.add_document(tantivy.Document(text=text, topic=topic, entity=list(entities)))
        writer.commit()
        writer.wait_merging_threads()

    def open(self) -> None:
        self._index = tantivy.Index.open(str(self.folder))
        self._searcher = self._index.searcher()

    def text(self, query: Query) -> list[str]:
        parsed = self._index.parse_query(query.words, ["text"])
        # Counting every match would stop it from skipping blocks that cannot reach the top.
        hits = self._searcher.search(parsed, TOP, count=False).hits
        return [self._searcher.doc(address).get_first("text") for _, address in hits]
