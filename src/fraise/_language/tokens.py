"""What a budget counts: four characters, or one CJK character, make a token."""

import regex

CHARACTERS_A_TOKEN = 4
# The standard library takes milliseconds to compile such wide ranges.
_CJK = regex.compile(
    "[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]"
)


def width(text: str) -> int:
    """In quarters of a token, which add up from one piece of text to the next."""
    return len(text) + (0 if text.isascii() else (CHARACTERS_A_TOKEN - 1) * len(_CJK.findall(text)))


def tokens(text: str) -> int:
    return -(-width(text) // CHARACTERS_A_TOKEN)
