"""Turn a query into a statement, or into an error that shows the repair."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from .. import _limits
from .._facts import GraphName
from ..constants import KEYWORDS
from ..errors import FraiseAPIError
from . import values
from .grammar import CLAUSES, EXPLAINABLE, VERBS, Bounds, Clause, Statement, Term
from .lexer import Token, error, quote, splice, tokens, unterminated, warning

_THE_VERBS = "a query starts with remember, recall, forget, describe or explain, in lower case"
_SELECTORS = (
    "forget selects by 'the exact text', id:, topic:, entity:, thread: or source: (since: and "
    "until: only narrow), or a whole graph with forget@GRAPH all:true"
)
# What callers reach for that no spelling distance would lead to the right clause.
_SYNONYMS = {
    "limit": "top",
    "k": "top",
    "tag": "topic",
    "tags": "topic",
    "before": "until",
    "from": "since",
    "date": "said",
    "at": "said",
    "expires": "ttl",
    "supersedes": "replaces",
    "session": "thread",
}
_UP_TO_SPACE = re.compile(r"\S*")
_DEFAULT_BOUNDS = Bounds()


def parse(
    query: str,
    bounds: Bounds = _DEFAULT_BOUNDS,
    is_stop_word: Callable[[str], bool] = lambda word: False,
) -> tuple[Statement, list[str]]:
    """The statement and its warnings. Raises FraiseAPIError(400) for anything that is not FQL."""
    parser = _Parser(query, bounds)
    statement = parser.statement()
    parser.check(statement, is_stop_word)
    return statement, parser.warnings


class _Parser:
    def __init__(self, query: str, bounds: Bounds) -> None:
        self.query = query
        self.bounds = bounds
        self.tokens = tokens(query)
        self.at = 0
        self.warnings: list[str] = []
        self.terms: list[Token] = []
        self.clauses: dict[str, Token] = {}
        self.fields: dict[str, Any] = {}

    def take(self) -> Token:
        token = self.tokens[self.at]
        self.at += token.kind != "end"
        return token

    def instead(self, token: Token, replacement: str) -> str:
        return splice(self.query, token.start, token.end, replacement)

    def statement(self) -> Statement:
        self.verb = self.read_verb()
        self.read_graph()
        while (token := self.take()).kind != "end":
            if token.kind == "word" and self.tokens[self.at].text == ":":
                self.read_clause(token)
            else:
                self.read_term(token)
        if self.verb.text == "recall":
            self.fields["terms"] = tuple([Term(t.value, t.kind == "phrase") for t in self.terms])
        elif self.terms:
            self.fields["text"] = self.terms[0].value
        return Statement(self.verb.text, **self.fields)

    def read_verb(self) -> Token:
        token = self.take()
        if token.text == "explain":
            self.fields["explain"] = True
            if self.tokens[self.at].text not in EXPLAINABLE:
                following = self.tokens[self.at].text
                bare = following and following not in KEYWORDS
                repair = self.instead(token, "explain recall") if bare else None
                raise error(token, "must be followed by recall or forget", repair)
            token = self.take()
        if token.text not in VERBS:
            raise self.unknown_verb(token)
        return token

    def unknown_verb(self, token: Token) -> FraiseAPIError:
        if token.kind == "end":
            return error(token, f"is an empty query; {_THE_VERBS}")
        if token.text.lower() == "update":
            return error(
                token,
                f"is not a verb; {_THE_VERBS}. To change a fact, recall its id and supersede it",
                "remember 'the new text' replaces:ID",
            )
        nearest = _nearest(token.text, [*VERBS, "explain"])
        repair = self.instead(token, nearest) if nearest else None
        return error(token, f"is not a verb; {_THE_VERBS}", repair)

    def read_graph(self) -> None:
        if self.tokens[self.at].text != "@":
            return
        mark, selector = self.take(), self.take()
        if selector.kind not in ("word", "phrase"):
            raise error(mark, "needs a graph after it: a number (@1) or a name (@alice)")
        self.no_space(self.verb, mark, selector)
        self.fields["graph"] = self.graph_name(selector)

    def graph_name(self, token: Token) -> GraphName:
        name = token.value
        if token.kind == "word" and name.isascii() and name.isdigit():
            if len(name) > 18 or int(name) >= self.bounds.graphs:
                raise error(
                    token,
                    f"is out of range: numbered graphs go from 0 to {self.bounds.graphs - 1}. "
                    "Named graphs are unlimited, and a quoted selector is a name",
                    self.instead(token, quote(name)),
                )
            return int(name)
        if token.kind == "word" and not name[0].isalpha():
            raise error(
                token,
                f"is not a graph: use a number from 0 to {self.bounds.graphs - 1}, a name that "
                "starts with a letter, or a quoted name",
                self.instead(token, quote(name)),
            )
        if not name.strip() or len(name) > _limits.GRAPH_NAME_CHARACTERS:
            raise error(
                token, f"is not a graph name of 1 to {_limits.GRAPH_NAME_CHARACTERS} characters"
            )
        return name

    def no_space(self, before: Token, mark: Token, after: Token) -> None:
        if before.end != mark.start or mark.end != after.start:
            side = "before" if before.end != mark.start else "after"
            repair = splice(self.query, before.end, after.start, mark.text)
            raise error(mark, f"has a space {side} it, and takes none", repair)

    def read_term(self, token: Token) -> None:
        if token.kind == "mark":
            raise self.stray_mark(token)
        previous = self.tokens[self.at - 2]
        if previous.kind == "phrase" and previous.end == token.start:
            raise unterminated(self.query, token, self.tokens)
        if self.verb.text != "recall" and (
            token.kind == "word" or self.terms or self.verb.text == "describe"
        ):
            raise self.unwanted_term(token)
        if token.kind == "word":
            self.check_word(token)
        elif not token.value.strip():
            raise error(token, "is a blank phrase; put some text between the quotes")
        if self.clauses:
            first = next(iter(self.clauses.values()))
            moved = f"{token.text} {self.query[first.start : token.start].rstrip()}"
            repair = splice(self.query, first.start, token.end, moved)
            raise error(token, "follows a clause, and terms and text come before clauses", repair)
        self.terms.append(token)

    def check_word(self, token: Token) -> None:
        word = token.text
        if word[0] in "-+~":
            raise error(
                token,
                f"starts with {word[0]}, and FQL has no negation or other operators; drop it, or "
                "quote the word",
                self.instead(token, quote(word)),
            )
        if word.lower() in KEYWORDS:
            raise self.reserved(token)

    def reserved(self, token: Token) -> FraiseAPIError:
        quoted = self.instead(token, quote(token.text))
        clause = CLAUSES.get(token.text.lower())
        if clause is None:
            return error(token, "is a reserved word; quote it to search for it", quoted)
        following = self.tokens[self.at]
        is_value = following.kind in ("word", "phrase") and self.tokens[self.at + 1].text != ":"
        written = f"{clause.name}:{following.text if is_value else clause.example}"
        joined = splice(self.query, token.start, (following if is_value else token).end, written)
        return error(
            token,
            f"is a reserved word; write the clause as {written[:80]}, or quote the word to search "
            "for it",
            f"{joined}  or  {quoted}",
        )

    def stray_mark(self, mark: Token) -> FraiseAPIError:
        start = mark.end - len(self.query[: mark.end].split()[-1])
        end = _UP_TO_SPACE.match(self.query, mark.end).end()  # type: ignore[union-attr]
        use = {
            "@": "picks a graph only straight after the verb, as in recall@1",
            "$": "names a parameter only in vec:$v or meta:$m",
            ":": "belongs between a clause and its value, as in topic:billing",
        }[mark.text]
        run = self.query[start:end]
        clause, colon, value = run.partition(":")
        fixed = f"{clause}:{quote(value)}" if colon and clause in CLAUSES else quote(run)
        repair = splice(self.query, start, end, fixed) if "'" not in run else None
        return error(mark, f"{use}; quote text that holds it", repair)

    def unwanted_term(self, token: Token) -> FraiseAPIError:
        if token.text.lower() in VERBS[self.verb.text].clauses:
            clause = CLAUSES[token.text.lower()]
            return error(token, f"needs its colon and value, as in {clause.name}:{clause.example}")
        if self.verb.text == "forget":
            return error(token, f"is a search term, and those never erase: {_SELECTORS}")
        if self.verb.text == "describe":
            repair = self.instead(token, f"topic:{token.text}")
            return error(token, "is a search term, and describe takes only clauses", repair)
        if self.terms or self.clauses:
            return error(
                token,
                "is extra: remember takes one quoted fact, then clauses; quote a value of several "
                "words, as in topic:'release notes'",
            )
        last = self.at - 1
        while self.tokens[last + 1].kind == "word" and self.tokens[last + 2].text != ":":
            last += 1
        end = self.tokens[last].end
        repair = splice(self.query, token.start, end, quote(self.query[token.start : end]))
        return error(token, "is not quoted, and a fact goes in single quotes", repair)

    def read_clause(self, name: Token) -> None:
        clause = self.clause_named(name)
        colon, token = self.take(), self.take()
        if token.kind == "end":
            raise error(name, f"needs a value, as in {clause.name}:{clause.example}")
        self.no_space(name, colon, token)
        token = self.parameter(token) if clause.kind == "parameter" else self.plain(token)
        try:
            value = values.read(clause, token.value, self.bounds)
        except ValueError as accepted:
            raise error(token, f"does not suit {clause.name}:, which takes {accepted}") from None
        if clause.kind == "value" and token.text[0] in "-+~":
            self.check_word(token)
        if clause.repeats:
            value = (*self.fields.get(clause.field, ()), value)
            if len(value) > _limits.ANCHORS:
                raise error(name, f"is past the limit of {_limits.ANCHORS} {clause.name}: clauses")
        elif clause.name in self.clauses:
            repair = splice(self.query, len(self.query[: name.start].rstrip()), token.end, "")
            raise error(name, f"is a duplicate: {clause.name}: can be given once", repair)
        self.clauses.setdefault(clause.name, name)
        self.fields[clause.field] = value

    def clause_named(self, token: Token) -> Clause:
        name, verb = token.text.lower(), VERBS[self.verb.text]
        if name not in verb.clauses:
            takes = f"{verb.name} takes " + " ".join(f"{clause}:" for clause in verb.clauses)
            if name in CLAUSES:
                raise error(token, f"is not a clause of {verb.name}; {takes}")
            synonym = _SYNONYMS.get(name)
            close = synonym if synonym in verb.clauses else _nearest(name, verb.clauses)
            nearest = close or _nearest(name, verb.clauses, cutoff=0)
            raise error(
                token,
                f"is not a clause, and the nearest is {nearest}:. Quote text that holds a colon; "
                + takes,
                self.instead(token, close) if close else None,
            )
        if name != token.text:
            problem = "was read in lower case, as clauses are written"
            self.warnings.append(warning(token, problem, self.instead(token, name)))
        return CLAUSES[name]

    def parameter(self, token: Token) -> Token:
        if token.text != "$":
            raise error(
                token,
                'must be a parameter: $ and a name whose value is sent in "parameters"',
                self.instead(token, "$" + token.text) if token.text.isalpha() else None,
            )
        name = self.take()
        if name.kind != "word":
            raise error(token, "needs a parameter's name after it, as in $v")
        self.no_space(self.tokens[self.at - 3], token, name)
        return name

    def plain(self, token: Token) -> Token:
        """A clause's word or phrase. A word that runs into : @ or $ needed quotes."""
        following = self.tokens[self.at]
        if token.kind == "mark":
            raise self.stray_mark(token)
        if token.kind == "word" and following.kind == "mark" and following.start == token.end:
            raise self.stray_mark(following)
        return token

    def check(self, statement: Statement, is_stop_word: Callable[[str], bool]) -> None:
        """The rules that need the whole statement."""
        if statement.verb == "recall":
            self.check_recall(statement)
            self.check_stop_words(statement, is_stop_word)
        elif statement.verb == "forget":
            self.check_forget(statement)
        elif statement.verb == "remember":
            if statement.text is None:
                raise error(self.verb, "needs a fact in single quotes", VERBS["remember"].example)
            if len(statement.text.encode()) > _limits.FACT_BYTES:
                raise error(
                    self.terms[0],
                    f"is over the limit of {_limits.FACT_BYTES} bytes; store it as several facts",
                )

    def check_recall(self, statement: Statement) -> None:
        searches = self.terms or statement.vec
        if not (searches or statement.scoped or statement.asof is not None):
            raise error(
                self.verb,
                "needs a term, a scope (topic:, entity:, id:, thread:, source:, since: or until:) "
                "or a vector",
                VERBS["recall"].example,
            )
        if searches and statement.after:
            raise error(
                self.clauses["after"],
                "continues a listing, which has no terms or vector; for more matches raise top:, "
                "and for a time use since:",
            )
        if self.terms and (
            len(self.terms) > _limits.TERMS
            or self.terms[-1].end - self.terms[0].start > _limits.SEARCH_CHARACTERS
        ):
            raise error(
                self.terms[-1],
                f"is past the limit of {_limits.TERMS} terms and {_limits.SEARCH_CHARACTERS} "
                "characters to search for; shorten the search",
            )

    def check_stop_words(self, statement: Statement, is_stop_word: Callable[[str], bool]) -> None:
        stops = [t for t in self.terms if t.kind == "word" and is_stop_word(t.text)]
        if stops and len(stops) == len(self.terms) and not statement.vec:
            start, end = stops[0].start, stops[-1].end
            raise error(
                stops[-1],
                "leaves only stop words to search for; add a telling word, or quote them",
                splice(self.query, start, end, quote(self.query[start:end])),
            )
        self.warnings += [warning(token, "is a stop word, and was ignored") for token in stops]

    def check_forget(self, statement: Statement) -> None:
        if not statement.all:
            if not (statement.text or statement.selects):
                raise error(self.verb, f"has nothing to select by: {_SELECTORS}")
        elif statement.text or statement.scoped:
            raise error(self.clauses["all"], f"stands alone: {_SELECTORS}")
        elif statement.graph is None:
            raise error(self.clauses["all"], f"needs its graph spelled out: {_SELECTORS}")


def _nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word.lower()[:40], list(choices), 1, cutoff)), None)
