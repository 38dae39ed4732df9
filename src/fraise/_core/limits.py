"""The fixed limits on input. Those that can be configured are in the settings."""

FACT_BYTES = 1 << 20
# A fact of nothing but apostrophes doubles when quoted; the rest is room for its clauses.
STATEMENT_CHARACTERS = 3 * FACT_BYTES
SEARCH_CHARACTERS = 32_768
# A brief searches by this much of each end of a long question.
QUESTION_END_CHARACTERS = 600
TERMS = 1024
ANCHORS = 1024
LABEL_CHARACTERS = 1024
GRAPH_NAME_CHARACTERS = 128
META_BYTES = 65_536
META_DEPTH = 32
# Squared distances between vectors of such numbers still fit a 32-bit float.
VECTOR_MAGNITUDE = 1e15
# The hits of one answer together.
ANSWER_BYTES = 64 << 20
AROUND = 20
ALSO = 8
BATCH = 1000
MESSAGES = 10_000
BUDGET_TOKENS = 10_000_000
# One list of duplicates: its groups, the facts of a group, all their text, and that of one fact.
DUPLICATE_GROUPS = 1000
DUPLICATE_FACTS = 100
DUPLICATES_BYTES = 4 << 20
DUPLICATE_TEXT_BYTES = 4096
# One page of a review: the facts read, their text, and those searched for or with a secret.
REVIEW_FACTS = 10_000
REVIEW_BYTES = 16 << 20
REVIEW_JUDGED = 100
# The longest text whose Markdown the explorer renders.
RENDERED_CHARACTERS = 50_000
DURATION_DAYS = 106_751
GRAPHS_PAGE = 1000
FILES_PAGE = 2000
PATH_CHARACTERS = 32_768
HEADER_BYTES = 32_768

# What import reads.
IMPORT_FILES = 200_000
LINE_CHARACTERS = 4 << 20
JSON_VALUE_CHARACTERS = 256 << 20
MARKDOWN_BYTES = 16 << 20
# Lines and table cells, each of which costs the parser a kilobyte or two.
MARKDOWN_PARTS = 300_000
MARKDOWN_DEPTH = 40
ZIP_BYTES = 16 << 30
# Text shrinks to a tenth or so. A small zip may do better, but a large one that does is a bomb.
ZIP_RATIO, ZIP_RATIO_FROM_BYTES = 200, 64 << 20
ROWS_ABOVE_HEADER = 30
