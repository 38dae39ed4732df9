"""The tables, and the steps that bring any earlier format up to this one.

A fact's address is its graph's id above a 32-bit key. Keys count up within a graph, and neither
they nor graph ids are ever reused. Users' text is UTF-8 bytes, because PostgreSQL's text refuses
NUL. Terms, passages and packs are derived from the rest: they are rebuilt, never migrated.
`files` and `claims` serve sync. A file that was only imported has a row there with no path.
The column `facts.key` is another thing: the name that a user gave with `key:`.
A fact is left out of reads from `expires`, and is erased then too unless it has an `erase_after`.
While a retention policy sets `expires`, the fact's own expiry is in `ttl_expires`.
"""

from typing import NamedTuple

from .._language import analyser
from .database import Queries, Sql, unavailable

# One script for each format. Once released, a script never changes: add another.
MIGRATIONS = [
    """
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

    CREATE TABLE graphs (
        id {serial},
        name {bytes} NOT NULL UNIQUE,
        epoch {int} NOT NULL,
        change {int} NOT NULL DEFAULT 0,
        logged {int} NOT NULL DEFAULT 0,
        pruned {int} NOT NULL DEFAULT 0,
        next_key {int} NOT NULL DEFAULT 0,
        embedded_to {int} NOT NULL DEFAULT 0,
        facts {int} NOT NULL DEFAULT 0,
        dimension {int}
    );

    CREATE TABLE facts (
        address {int} PRIMARY KEY,
        graph {int} NOT NULL,
        id TEXT NOT NULL,
        said {int} NOT NULL,
        written {int} NOT NULL,
        valid_from {int} NOT NULL,
        valid_to {int},
        expires {int},
        replaces TEXT,
        replaced_by TEXT,
        place {int},
        digest {int} NOT NULL,
        thread_digest {int},
        source_digest {int} NOT NULL,
        shape {int} NOT NULL,
        anchors {bytes} NOT NULL,
        terms {bytes} NOT NULL,
        counts {bytes} NOT NULL,
        filed_under {bytes} NOT NULL,
        thread {bytes},
        source {bytes},
        meta {bytes},
        text {bytes} NOT NULL
    );
    CREATE UNIQUE INDEX facts_by_id ON facts (graph, id);
    CREATE INDEX facts_by_text ON facts (graph, digest, said);
    CREATE INDEX facts_by_thread ON facts (graph, thread_digest, place)
        WHERE thread_digest IS NOT NULL;
    CREATE INDEX facts_by_expiry ON facts (expires, graph) WHERE expires IS NOT NULL;

    CREATE TABLE vectors (address {int} PRIMARY KEY, vector {bytes} NOT NULL);

    CREATE TABLE passages (
        address {int} PRIMARY KEY,
        codes {bytes} NOT NULL,
        bits {bytes} NOT NULL
    );

    CREATE TABLE packs (address {int} PRIMARY KEY, pack {bytes} NOT NULL);

    CREATE TABLE changes (
        graph {int} NOT NULL,
        change {int} NOT NULL,
        key {int} NOT NULL,
        PRIMARY KEY (graph, change, key)
    ) {clustered};

    CREATE TABLE api_keys (
        digest TEXT PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        patterns {bytes} NOT NULL,
        read_only {int} NOT NULL,
        created {int} NOT NULL
    )
    """,
    # A release that knew only format 1 would not erase the whole history of merged facts.
    """
    ALTER TABLE facts ADD COLUMN pinned {int} NOT NULL DEFAULT 0;
    ALTER TABLE facts ADD COLUMN synced {int} NOT NULL DEFAULT 0;
    CREATE INDEX facts_by_successor ON facts (graph, replaced_by) WHERE replaced_by IS NOT NULL;

    CREATE TABLE files (
        graph {int} NOT NULL,
        file {int} NOT NULL,
        path {bytes},
        source_digest {int} NOT NULL,
        stamp TEXT NOT NULL,
        content TEXT NOT NULL,
        PRIMARY KEY (graph, file)
    ) {clustered};

    CREATE TABLE claims (
        graph {int} NOT NULL,
        digest {int} NOT NULL,
        file {int} NOT NULL,
        labels {bytes} NOT NULL,
        PRIMARY KEY (graph, digest, file)
    );
    CREATE INDEX claims_by_file ON claims (graph, file)
    """,
    # The UPDATE gives a model's short fingerprint the long form, so that its vectors stay in use.
    """
    UPDATE settings SET value = substr(value, 1, 16) || '.2.0b1dd229' || substr(value, 19)
    WHERE name = 'model' AND substr(value, 17, 3) = '.1 ';

    CREATE TABLE dismissals (
        address {int} NOT NULL,
        other {int} NOT NULL,
        kind TEXT NOT NULL,
        PRIMARY KEY (address, other, kind)
    ) {clustered};
    CREATE INDEX dismissals_by_other ON dismissals (other);
    CREATE TABLE inherited (address {int} PRIMARY KEY, labels {bytes} NOT NULL);

    CREATE INDEX facts_by_pin ON facts (graph) WHERE pinned = 1;
    CREATE TABLE told (
        graph {int} NOT NULL,
        at {int} NOT NULL,
        thread {int} NOT NULL,
        telling {bytes} NOT NULL,
        PRIMARY KEY (graph, at, thread)
    );
    CREATE TABLE forgotten (thread {int} PRIMARY KEY, said {int} NOT NULL, place {int} NOT NULL);
    CREATE TABLE added (
        thread {int} NOT NULL,
        place {int} NOT NULL,
        checksum {int} NOT NULL,
        start {int} NOT NULL,
        PRIMARY KEY (thread, place)
    ) {clustered};

    ALTER TABLE facts ADD COLUMN key {bytes};
    ALTER TABLE facts ADD COLUMN key_digest {int};
    ALTER TABLE facts ADD COLUMN author {bytes};
    CREATE INDEX facts_by_key ON facts (graph, key_digest, valid_to) WHERE key_digest IS NOT NULL;

    ALTER TABLE api_keys ADD COLUMN readable {bytes};

    CREATE TABLE retention (pattern {bytes} PRIMARY KEY, span {int} NOT NULL);
    CREATE TABLE expired_turns (mark {int} PRIMARY KEY);
    ALTER TABLE graphs ADD COLUMN retention {int};
    ALTER TABLE facts ADD COLUMN ttl_expires {int};

    ALTER TABLE facts ADD COLUMN erase_after {int};
    CREATE INDEX facts_by_erasure ON facts (coalesce(erase_after, expires), graph)
        WHERE expires IS NOT NULL;
    ALTER TABLE claims ADD COLUMN line {int};
    ALTER TABLE claims ADD COLUMN erase_after {int};
    CREATE INDEX claims_by_erasure ON claims (erase_after, graph) WHERE erase_after IS NOT NULL;
    CREATE INDEX claims_by_line ON claims (graph, line) WHERE erase_after IS NOT NULL
    """,
]


class Dialect(NamedTuple):
    int: str
    bytes: str
    serial: str
    clustered: str


def settings(sql: Queries) -> dict[str, str]:
    return dict(sql.rows("SELECT name, value FROM settings"))


def put_setting(sql: Sql, name: str, value: str) -> None:
    sql.rows(
        "INSERT INTO settings VALUES (?, ?) "
        "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        (name, value),
    )


def format_of(sql: Sql, location: str) -> int:
    """Return the format of an existing store, or refuse one that this release cannot read."""
    written = settings(sql).get("format", "")
    if not written.isdecimal():
        raise unavailable(f"{location} is damaged: it has no format. Restore it from a backup")
    if int(written) > len(MIGRATIONS):
        raise unavailable(
            f"{location} has format {written}, from a newer release of Fraise, and this one reads "
            f"up to {len(MIGRATIONS)}. It was left untouched; upgrade Fraise to open it"
        )
    return int(written)


def migrate(sql: Sql, dialect: Dialect, current: int) -> None:
    """Run the missing steps in the caller's transaction, so that they commit with their record."""
    for script in MIGRATIONS[current:]:
        for statement in script.format_map(dialect._asdict()).split(";"):
            sql.rows(statement)
    put_setting(sql, "format", str(len(MIGRATIONS)))
    if not current:
        put_setting(sql, "analyser", analyser.VERSION)


def current_settings(sql: Queries) -> dict[str, str]:
    """Return the settings, or raise if another release has converted the store since it opened."""
    found = settings(sql)
    if (found.get("format"), found.get("analyser")) != (str(len(MIGRATIONS)), analyser.VERSION):
        raise unavailable(
            "another release of Fraise has converted this store; restart with that release"
        )
    return found
