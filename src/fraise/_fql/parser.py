"""Turn a query into a statement, or into an error that shows the repair."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from .._core import limits
from .._core.facts import GraphName
from ..constants import KEYWORDS
from ..errors import FraiseAPIError
from . import rules, values
from .complaints import Complaint, Token, error, splice, warning, with_repairs
from .grammar import CLAUSES, EXPLAINABLE, SEARCHING, VERBS, Bounds, Clause, Statement, Term
from .lexer import quote, run_around, tokens, unterminated

_THE_VERBS = (
    "a query starts with remember, recall, brief, forget, describe or explain, in lower case"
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
    "pinned": "pin",
    "graph": "also",
}
# A repair that uncovers another slip is repaired in turn, this many times.
_FURTHER_REPAIRS = 4
_DEFAULT_BOUNDS = Bounds()


def parse(
    query: str,
    bounds: Bounds = _DEFAULT_BOUNDS,
    is_stop_word: Callable[[str], bool] = lambda word: False,
) -> tuple[Statement, list[str]]:
    """The statement and its warnings. Raises FraiseAPIError(400) for anything that is not FQL."""
    try:
        return _Parser(query, bounds).parse(is_stop_word)
    except Complaint as complaint:
        repairs = [_valid(guess, bounds, is_stop_word) for guess in complaint.repairs]
        message = with_repairs(complaint.message, query, list(filter(None, repairs)))
        raise FraiseAPIError(400, message) from None


def corrections(query: str, bounds: Bounds) -> list[str]:
    """The valid queries that the error for this one suggests. A valid query has none."""
    try:
        _Parser(query, bounds).parse(lambda word: False)
    except Complaint as complaint:
        guesses = (_valid(guess, bounds, lambda word: False) for guess in complaint.repairs)
        return list(filter(None, guesses))
    return []


def _valid(guess: str, bounds: Bounds, is_stop_word: Callable[[str], bool]) -> str | None:
    """The guess, mended further if need be. A caller sends what it is shown, so that must parse."""
    for _ in range(1 + _FURTHER_REPAIRS):
        try:
            _Parser(guess, bounds).parse(is_stop_word)
        except FraiseAPIError as refusal:
            if not (isinstance(refusal, Complaint) and refusal.repairs):
                break
            guess = refusal.repairs[0]
        else:
            return guess
    return None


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

    def without(self, first: Token, last: Token) -> str:
        return splice(self.query, len(self.query[: first.start].rstrip()), last.end, "")

    def instead(self, token: Token, replacement: str) -> str:
        return splice(self.query, token.start, token.end, replacement)

    def parse(self, is_stop_word: Callable[[str], bool]) -> tuple[Statement, list[str]]:
        self.verb = self.read_verb()
        self.read_graph()
        while (token := self.take()).kind != "end":
            if token.kind == "word" and self.tokens[self.at].text == ":":
                self.read_clause(token)
            else:
                self.read_term(token)
        if self.verb.text in SEARCHING:
            self.fields["terms"] = tuple([Term(t.value, t.kind == "phrase") for t in self.terms])
        elif self.terms:
            self.fields["text"] = self.terms[0].value
        statement = Statement(self.verb.text, **self.fields)
        for fault in rules.faults(statement, is_stop_word):
            self.blame(fault)
        return statement, self.warnings

    def blame(self, fault: rules.Fault) -> None:
        at = fault.at
        token = self.terms[at] if isinstance(at, int) else self.clauses.get(at, self.verb)
        if fault.only_warns:
            self.warnings.append(warning(token, fault.problem))
            return
        repair = None
        if fault.quotes_terms:
            start, end = self.terms[0].start, self.terms[-1].end
            repair = splice(self.query, start, end, quote(self.query[start:end]))
        raise error(token, fault.problem, repair)

    def read_verb(self) -> Token:
        token = self.take()
        if token.text == "explain":
            self.fields["explain"] = True
            if self.tokens[self.at].text not in EXPLAINABLE:
                raise error(token, "must be followed by recall or forget", self.explained(token))
            token = self.take()
        if token.text not in VERBS:
            raise self.unknown_verb(token)
        return token

    def explained(self, explain: Token) -> str | None:
        following = self.tokens[self.at]
        if following.text.lower() in EXPLAINABLE:
            return self.instead(following, following.text.lower())
        if following.text == "@" and len(rest := self.tokens[self.at + 1 : self.at + 3]) == 2:
            graph, verb = rest
            if verb.text in EXPLAINABLE:
                return splice(self.query, explain.end, verb.end, f" {verb.text}@{graph.text}")
        return None if following.text in KEYWORDS else self.instead(explain, "explain recall")

    def unknown_verb(self, token: Token) -> FraiseAPIError:
        if token.kind == "end":
            return error(token, f"is an empty query; {_THE_VERBS}")
        if token.text.lower() == "update":
            return error(
                token,
                f"is not a verb; {_THE_VERBS}. To change a fact, recall its id and supersede it "
                "with remember 'the new text' replaces:ID",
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
        if not name.strip() or len(name) > limits.GRAPH_NAME_CHARACTERS:
            raise error(
                token, f"is not a graph name of 1 to {limits.GRAPH_NAME_CHARACTERS} characters"
            )
        return name

    def no_space(self, before: Token, mark: Token, after: Token) -> None:
        if before.end != mark.start or mark.end != after.start:
            side = "before" if before.end != mark.start else "after"
            repair = splice(self.query, before.end, after.start, mark.text)
            joined = f"{before.text}{mark.text}{after.text[:40] if after.kind == 'word' else '…'}"
            shown = f": write {joined}" if mark.text == "@" else ""
            raise error(mark, f"has a space {side} it, and takes none{shown}", repair)

    def read_term(self, token: Token) -> None:
        if token.kind == "mark":
            raise self.stray_mark(token)
        previous = self.tokens[self.at - 2]
        if previous.kind == "phrase" and previous.end == token.start:
            raise unterminated(self.query, token, self.tokens)
        if self.verb.text not in SEARCHING and (
            token.kind == "word" or self.terms or self.verb.text == "describe"
        ):
            raise self.unwanted_term(token)
        if token.kind == "word":
            self.check_word(token)
        elif not token.value.strip() and self.verb.text != "brief":
            raise error(token, "is a blank phrase; put some text between the quotes")
        if self.clauses:
            first = next(iter(self.clauses.values()))
            end = self.end_of_terms(("word", "phrase"))
            late, clauses = self.query[token.start : end], self.query[first.start : token.start]
            repair = splice(self.query, first.start, end, f"{late} {clauses.rstrip()}")
            raise error(token, "follows a clause, and terms and text come before clauses", repair)
        self.terms.append(token)

    def end_of_terms(self, kinds: tuple[str, ...]) -> int:
        """The end of the run of such tokens that the last one taken begins."""
        last = self.at - 1
        while self.tokens[last + 1].kind in kinds and self.tokens[last + 2].text != ":":
            last += 1
        return self.tokens[last].end

    def check_word(self, token: Token) -> None:
        word = token.text
        if word[0] in "-+~":
            raise error(
                token,
                f"starts with {word[0]}, and FQL has no negation or other operators; drop it, or "
                "quote the word",
                # Quoted, a word meant to be left out would be searched for: dropping comes first.
                self.without(token, token) if word[0] == "-" and self.terms else None,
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
        is_value = following.text == "$" or self.suits(clause, following)
        written = f"{clause.name}:{following.text if is_value else clause.example}"
        joined = splice(self.query, token.start, (following if is_value else token).end, written)
        written = f"{clause.name}:{clause.example}" if following.text == "$" else written
        return error(
            token,
            f"is a reserved word; write the clause as {written[:80]}, or quote the word to search "
            "for it",
            joined,
            quoted,
        )

    def suits(self, clause: Clause, token: Token) -> bool:
        """Whether the next token could be the clause's value."""
        if token.kind in ("mark", "end") or self.tokens[self.at + 1].text == ":":
            return False
        try:
            values.read(clause, token.value, self.bounds)
        except ValueError:
            return False
        return True

    def stray_mark(self, mark: Token) -> FraiseAPIError:
        use = {
            "@": "picks a graph only straight after the verb, as in recall@1",
            "$": "names a parameter only in vec:$v or meta:$m",
            ":": "belongs between a clause and its value, as in topic:billing",
        }[mark.text]
        start, end = run_around(self.query, mark)
        run, moved = self.query[start:end], None
        if run[0] == "@" and "graph" not in self.fields and not self.fields.get("explain"):
            rest = self.query[self.verb.end : start].rstrip() + self.query[end:]
            moved = f"{self.verb.text}{run}{rest}".strip()
        return error(mark, f"{use}; quote text that holds it", moved, self.quoting(mark))

    def quoting(self, token: Token) -> str | None:
        """The query with quotes around all that touches the token, but for a clause's name."""
        start, end = run_around(self.query, token)
        run = self.query[start:end]
        clause, colon, value = run.partition(":")
        fixed = f"{clause}:{quote(value)}" if colon and clause in CLAUSES else quote(run)
        is_apart = start > self.verb.end and "'" not in run
        return splice(self.query, start, end, fixed) if is_apart else None

    def unwanted_term(self, token: Token) -> FraiseAPIError:
        if token.text.lower() in VERBS[self.verb.text].clauses:
            clause = CLAUSES[token.text.lower()]
            return error(token, f"needs its colon and value, as in {clause.name}:{clause.example}")
        if self.verb.text == "forget":
            return error(token, f"is a search term, and those never erase: {rules.SELECTORS}")
        if self.verb.text == "describe":
            repair = self.instead(token, f"topic:{token.text}")
            return error(token, "is a search term, and describe takes only clauses", repair)
        if self.terms or self.clauses:
            return error(
                token,
                "is extra: remember takes one quoted fact, then clauses; quote a value of several "
                "words, as in topic:'release notes'",
            )
        end = self.end_of_terms(("word",))
        repair = splice(self.query, token.start, end, quote(self.query[token.start : end]))
        return error(token, "is not quoted, and a fact goes in single quotes", repair)

    def read_clause(self, name: Token) -> None:
        clause = self.clause_named(name)
        colon, token = self.take(), self.take()
        spaced = token.kind == "word" and token.start > colon.end
        if token.kind == "end" or (
            spaced and token.text in CLAUSES and self.tokens[self.at].text == ":"
        ):
            raise error(name, f"needs a value, as in {clause.name}:{clause.example}")
        self.no_space(name, colon, token)
        if clause.kind == "graph" and token.text == "@":
            raise error(token, f"is not written after {clause.name}:", self.instead(token, ""))
        token = self.parameter(token) if clause.kind == "parameter" else self.plain(token)
        value = self.value_of(clause, token)
        if clause.kind == "value" and token.text[0] in "-+~":
            self.check_word(token)
        if clause.repeats:
            value = (*self.fields.get(clause.field, ()), value)
            if len(value) > limits.ANCHORS:
                raise error(name, f"is past the limit of {limits.ANCHORS} {clause.name}: clauses")
        elif clause.name in self.clauses:
            repair = self.without(name, token)
            raise error(name, f"is a duplicate: {clause.name}: can be given once", repair)
        self.clauses.setdefault(clause.name, name)
        self.fields[clause.field] = value

    def value_of(self, clause: Clause, token: Token) -> object:
        if clause.kind == "graph":
            return self.graph_name(token)
        try:
            return values.read(clause, token.value, self.bounds)
        except ValueError as accepted:
            raise error(token, f"does not suit {clause.name}:, which takes {accepted}") from None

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
                self.instead(token, close) if close else self.quoting(token),
            )
        if name != token.text:
            problem = "was read in lower case, as clauses are written"
            repairs = [self.instead(token, name)]
            self.warnings.append(with_repairs(warning(token, problem), self.query, repairs))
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


def _nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word.lower()[:40], list(choices), 1, cutoff)), None)
