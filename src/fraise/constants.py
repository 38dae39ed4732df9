"""Defaults and protocol constants that the clients and integrations share."""

DEFAULT_BASE_URL = "http://localhost:9876"
DEFAULT_TIMEOUT_SECONDS = 30.0

QUERY_PATH = "/api/v1/q"
EXPLAIN_PATH = "/api/v1/explain"
STATS_PATH = "/api/v1/stats"
NO_CONTENT = 204

SUPPORTED_SERVER = ">=0.3.0,<0.4.0"
SERVER_MIN = (0, 3, 0)
SERVER_MAX_EXCLUSIVE = (0, 4, 0)

VECTOR_PARAM = "v"
MAX_GRAPH = 255
MAX_DEPTH = 2

# The reserved words of FQL. This set is closed: later clauses are known by their colon alone.
KEYWORDS = frozenset(
    {"recall", "remember", "forget", "update", "explain", "describe"}
    | {"topic", "entity", "since", "until", "top", "depth", "vec"}
)

# How much of a graph an extractor is shown beside each message.
MAX_RECENT = 3
MAX_VOCABULARY = 50

DEFAULT_SERVER_NAME = "fraise_memory"
RECALL_TOOL = "recall_memory"
REMEMBER_TOOL = "remember_fact"
DEFAULT_TOP = 5
