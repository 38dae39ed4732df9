"""Parse a query into a statement, or raise an error that suggests how to repair it.

The `read_` methods are the parser. Most of the others build errors. A repair is a guess at the
whole corrected query, and it is shown only if it parses.
"""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Any

from .._core import limits
from .._core.facts import GraphName
from ..constants import KEYWORDS
from ..errors import FraiseAPIError
from . import rules, values
from .diagnostics import ParseError, Token, error, splice, warning, with_repairs
from .grammar import CLAUSES, EXPLAINABLE, SEARCHING, VERBS, Bounds, Clause, Statement, Term
from .lexer import quote, run_around, tokenise, unterminated

StopWords = Callable[[str], bool]

_THE_VERBS = (
    "a query starts with remember, recall, brief, forget, describe or explain, in lower case"
)
# Names that people try for a clause, and that are too unlike its own for a spelling check to find.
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
# A repair may uncover another mistake, which is repaired in turn, up to this many in all.
_MAX_REPAIRS = 5
_DEFAULT_BOUNDS = Bounds()


def parse(
    query: str, bounds: Bounds = _DEFAULT_BOUNDS, is_stop_word: StopWords | None = None
) -> tuple[Statement, list[str]]:
    """Return the statement and its warnings, or raise FraiseAPIError with status 400."""
    try:
        return _Parser(query, bounds, is_stop_word).read_statement()
    except ParseError as failure:
        repairs = _valid_repairs(failure, bounds, is_stop_word)
        raise FraiseAPIError(400, with_repairs(failure.message, query, repairs)) from None


def corrections(query: str, bounds: Bounds) -> list[str]:
    """Return the queries that the error for this one suggests. A valid query has none."""
    try:
        _Parser(query, bounds, None).read_statement()
    except ParseError as failure:
        return _valid_repairs(failure, bounds, None)
    return []


def _valid_repairs(
    failure: ParseError, bounds: Bounds, is_stop_word: StopWords | None
) -> list[str]:
    """Return the error's repairs that parse, after repairing any further mistakes in them."""
    valid = []
    for repair in failure.repairs:
        for _ in range(_MAX_REPAIRS):
            try:
                _Parser(repair, bounds, is_stop_word).read_statement()
            except FraiseAPIError as further:
                if not (isinstance(further, ParseError) and further.repairs):
                    break
                repair = further.repairs[0]
            else:
                valid.append(repair)
                break
    return valid


class _Parser:
    def __init__(self, query: str, bounds: Bounds, is_stop_word: StopWords | None) -> None:
        self.query = query
        self.bounds = bounds
        self.is_stop_word = is_stop_word
        self.tokens = tokenise(query)
        # The index of the next token.
        self.at = 0
        self.warnings: list[str] = []
        self.terms: list[Token] = []
        # The token that names each clause, for errors to point at.
        self.clauses: dict[str, Token] = {}
        # The statement's fields so far.
        self.fields: dict[str, Any] = {}

    def peek(self) -> Token:
        return self.tokens[self.at]

    def take(self) -> Token:
        token = self.tokens[self.at]
        if token.kind != "end":
            self.at += 1
        return token

    def query_without(self, first: Token, last: Token) -> str:
        return splice(self.query, len(self.query[: first.start].rstrip()), last.end, "")

    def query_with(self, token: Token, replacement: str) -> str:
        return splice(self.query, token.start, token.end, replacement)

    def query_quoting(self, start: int, end: int) -> str:
        return splice(self.query, start, end, quote(self.query[start:end]))

    def read_statement(self) -> tuple[Statement, list[str]]:
        self.verb = self.read_verb()
        self.read_graph()
        while (token := self.take()).kind != "end":
            if token.kind == "word" and self.peek().text == ":":
                self.read_clause(token)
            else:
                self.read_term(token)
        if self.verb.text in SEARCHING:
            self.fields["terms"] = tuple([Term(t.value, t.kind == "phrase") for t in self.terms])
        elif self.terms:
            self.fields["text"] = self.terms[0].value
        statement = Statement(self.verb.text, **self.fields)
        for at, problem in rules.faults(statement):
            token = self.terms[at] if isinstance(at, int) else self.clauses.get(at, self.verb)
            raise error(token, problem)
        # A brief is not checked, because programs pass it whatever a person typed.
        if statement.verb == "recall" and self.is_stop_word:
            self.check_stop_words(self.is_stop_word)
        return statement, self.warnings

    def check_stop_words(self, is_stop_word: StopWords) -> None:
        stops = [term for term in self.terms if term.kind == "word" and is_stop_word(term.text)]
        if stops and stops == self.terms and "vec" not in self.clauses:
            problem = "leaves only stop words to search for; add a telling word, or quote them"
            raise error(stops[-1], problem, self.query_quoting(stops[0].start, stops[-1].end))
        self.warnings += [warning(stop, "is a stop word, and was ignored") for stop in stops]

    def read_verb(self) -> Token:
        token = self.take()
        if token.text == "explain":
            self.fields["explain"] = True
            if self.peek().text not in EXPLAINABLE:
                raise error(
                    token, "must be followed by recall or forget", self.repair_explain(token)
                )
            token = self.take()
        if token.text not in VERBS:
            raise self.unknown_verb(token)
        return token

    def repair_explain(self, explain: Token) -> str | None:
        following = self.peek()
        if following.text.lower() in EXPLAINABLE:
            return self.query_with(following, following.text.lower())
        if following.text == "@" and len(rest := self.tokens[self.at + 1 : self.at + 3]) == 2:
            graph, verb = rest
            if verb.text in EXPLAINABLE:
                return splice(self.query, explain.end, verb.end, f" {verb.text}@{graph.text}")
        return None if following.text in KEYWORDS else self.query_with(explain, "explain recall")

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
        repair = self.query_with(token, nearest) if nearest else None
        return error(token, f"is not a verb; {_THE_VERBS}", repair)

    def read_graph(self) -> None:
        if self.peek().text != "@":
            return
        mark, selector = self.take(), self.take()
        if selector.kind not in ("word", "phrase"):
            raise error(mark, "needs a graph after it: a number (@1) or a name (@alice)")
        self.check_no_space(self.verb, mark, selector)
        self.fields["graph"] = self.read_graph_name(selector)

    def read_graph_name(self, token: Token) -> GraphName:
        name = token.value
        if token.kind == "word" and name.isascii() and name.isdigit():
            if len(name) > 18 or int(name) >= self.bounds.graphs:
                raise error(
                    token,
                    f"is out of range: numbered graphs go from 0 to {self.bounds.graphs - 1}. "
                    "Named graphs are unlimited, and a quoted selector is a name",
                    self.query_with(token, quote(name)),
                )
            return int(name)
        if token.kind == "word" and not name[0].isalpha():
            raise error(
                token,
                f"is not a graph: use a number from 0 to {self.bounds.graphs - 1}, a name that "
                "starts with a letter, or a quoted name",
                self.query_with(token, quote(name)),
            )
        if not name.strip() or len(name) > limits.GRAPH_NAME_CHARACTERS:
            raise error(
                token, f"is not a graph name of 1 to {limits.GRAPH_NAME_CHARACTERS} characters"
            )
        return name

    def check_no_space(self, before: Token, mark: Token, after: Token) -> None:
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
        """Return where the run of terms of these kinds ends, starting from the last token taken."""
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
                # Dropping comes first, since quoting would search for a word meant to be excluded.
                self.query_without(token, token) if word[0] == "-" and self.terms else None,
                self.query_with(token, quote(word)),
            )
        if word.lower() in KEYWORDS:
            raise self.reserved_word(token)

    def reserved_word(self, token: Token) -> FraiseAPIError:
        quoted = self.query_with(token, quote(token.text))
        clause = CLAUSES.get(token.text.lower())
        if clause is None:
            return error(token, "is a reserved word; quote it to search for it", quoted)
        following = self.peek()
        is_value = following.text == "$" or self.could_be_value(clause, following)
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

    def could_be_value(self, clause: Clause, token: Token) -> bool:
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
        return error(mark, f"{use}; quote text that holds it", moved, self.repair_by_quoting(mark))

    def repair_by_quoting(self, token: Token) -> str | None:
        """Quote the unspaced run that the token is in. If that is a clause, quote its value."""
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
            repair = self.query_with(token, f"topic:{token.text}")
            return error(token, "is a search term, and describe takes only clauses", repair)
        if self.terms or self.clauses:
            return error(
                token,
                "is extra: remember takes one quoted fact, then clauses; quote a value of several "
                "words, as in topic:'release notes'",
            )
        repair = self.query_quoting(token.start, self.end_of_terms(("word",)))
        return error(token, "is not quoted, and a fact goes in single quotes", repair)

    def read_clause(self, name: Token) -> None:
        clause = self.read_clause_name(name)
        colon, token = self.take(), self.take()
        is_spaced = token.kind == "word" and token.start > colon.end
        starts_next_clause = is_spaced and token.text in CLAUSES and self.peek().text == ":"
        if token.kind == "end" or starts_next_clause:
            raise error(name, f"needs a value, as in {clause.name}:{clause.example}")
        self.check_no_space(name, colon, token)
        if clause.kind == "graph" and token.text == "@":
            raise error(token, f"is not written after {clause.name}:", self.query_with(token, ""))
        if clause.kind == "parameter":
            token = self.read_parameter(token)
        else:
            self.check_value(token)
        value = self.read_value(clause, token)
        if clause.kind == "value" and token.text[0] in "-+~":
            self.check_word(token)
        if clause.repeats:
            value = (*self.fields.get(clause.field, ()), value)
            if len(value) > limits.ANCHORS:
                raise error(name, f"is past the limit of {limits.ANCHORS} {clause.name}: clauses")
        elif clause.name in self.clauses:
            repair = self.query_without(name, token)
            raise error(name, f"is a duplicate: {clause.name}: can be given once", repair)
        self.clauses.setdefault(clause.name, name)
        self.fields[clause.field] = value

    def read_value(self, clause: Clause, token: Token) -> object:
        if clause.kind == "graph":
            return self.read_graph_name(token)
        try:
            return values.read(clause, token.value, self.bounds)
        except ValueError as accepted:
            raise error(token, f"does not suit {clause.name}:, which takes {accepted}") from None

    def read_clause_name(self, token: Token) -> Clause:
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
                self.query_with(token, close) if close else self.repair_by_quoting(token),
            )
        if name != token.text:
            problem = "was read in lower case, as clauses are written"
            repairs = [self.query_with(token, name)]
            self.warnings.append(with_repairs(warning(token, problem), self.query, repairs))
        return CLAUSES[name]

    def read_parameter(self, token: Token) -> Token:
        if token.text != "$":
            raise error(
                token,
                'must be a parameter: $ and a name whose value is sent in "parameters"',
                self.query_with(token, "$" + token.text) if token.text.isalpha() else None,
            )
        name = self.take()
        if name.kind != "word":
            raise error(token, "needs a parameter's name after it, as in $v")
        self.check_no_space(self.tokens[self.at - 3], token, name)
        return name

    def check_value(self, token: Token) -> None:
        """Refuse a clause's value if it is one of : @ $, or is a bare word that runs into one."""
        following = self.peek()
        if token.kind == "mark":
            raise self.stray_mark(token)
        if token.kind == "word" and following.kind == "mark" and following.start == token.end:
            raise self.stray_mark(following)


def _nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word.lower()[:40], list(choices), 1, cutoff)), None)
