"""The limits on what import reads. Those on a single fact are in `fraise._limits`."""

FILES = 200_000
LINE_CHARACTERS = 4 << 20
JSON_VALUE_CHARACTERS = 256 << 20
MARKDOWN_BYTES = 16 << 20
# Lines and table cells, each of which costs the parser a kilobyte or two.
MARKDOWN_PARTS = 300_000
MARKDOWN_DEPTH = 40
ZIP_BYTES = 16 << 30
# Text shrinks to a tenth or so. A small zip may do better; a large one that does is a bomb.
ZIP_RATIO, ZIP_RATIO_FROM_BYTES = 200, 64 << 20
# How far down a table its header may be.
TITLE_ROWS = 30
