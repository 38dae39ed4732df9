"""The other forms of a word, in languages other than English.

A script tells which Snowball stemmer to use. Latin script does not, so there a fact's language is
told by its function words. A query is often too short for that, and is stemmed for each language
that its graph holds.
"""

import threading
from collections import Counter
from collections.abc import Iterator

import regex
import Stemmer

from .english import STOP_WORDS

# Common words that English lacks, and then letters that few other languages have.
_LATIN = {
    "german": "der das und ist nicht ein eine einen im zum zur mit von für auf dem den des sind "
    "wird wurde haben ich wir bei nach aus auch ß ä ö ü",
    "french": "le la les des du de et est une un dans pour sur avec pas sont au aux je nous il "
    "elle que qui ont été à è ê ç œ",
    "spanish": "el la los las del de y es una un en para con por que está están se su al ñ ¿ ó í",
    "portuguese": "os da das dos de e é uma um em para com não na nos nas que está estão foi ã õ ç",
    "italian": "il lo la gli le di del della dei e è una un che con non sono nel nella alla sul ò",
    "dutch": "de het een en van niet zijn op voor aan ik wij ook bij naar wordt heeft dat",
    "swedish": "och är att det som inte på för med en ett av jag har till å ä ö",
    "danish": "og er det som ikke på med en et af jeg har til å æ ø",
    "norwegian": "og er det som ikke på med en et av jeg har til å æ ø",
    "finnish": "ja ei että oli ovat kun mutta myös ää yy ä",
    "polish": "nie się jest na że w z są dla od ł ą ę ż ś ź ń",
    "czech": "je se na že v jsou ve není ř ě ů č",
    "turkish": "ve bir bu için ile değil çok ğ ı ş",
    "indonesian": "yang dan di ini itu dengan untuk tidak dari saya ke ada",
}
LANGUAGES = tuple(_LATIN)
_BY_SIGN: dict[str, list[str]] = {}
for _language, _signs in _LATIN.items():
    for _sign in _signs.split():
        _BY_SIGN.setdefault(_sign, []).append(_language)
_MOST_LANGUAGES = 3

_SCRIPTS = regex.compile(
    r"(?P<russian>\p{Cyrillic})|(?P<greek>\p{Greek})|(?P<hindi>\p{Devanagari})|(?P<tamil>\p{Tamil})"
    r"|(?P<armenian>\p{Armenian})|(?P<arabic>\p{Arabic})|(?P<hebrew>\p{Hebrew})|(?P<latin>\p{Latin})"
)
# Arabic and Hebrew join "the", "and" and "in" to the next word. Snowball has no Hebrew, and leaves
# some of these on in Arabic.
_ARABIC = regex.compile(r"(?:[وف]?(?:[بك]?ال|لل))?(\w{2,}?)(?:ات|ون|ين|ان|ها|ة|ه|ي)?")
_HEBREW_PREFIXES = regex.compile(r"(ו)?(כ?ש)?([בכלמ])?(ה)?")
_HEBREW_ENDING = regex.compile(r"(?<=\w{3})(?:ים|ות|ה|ת)$")
_HEBREW_FINALS = str.maketrans("ךםןףץ", "כמנפצ")
# A shorter word is its own stem.
_SHORTEST = 3


class _Stemmers(threading.local):
    """A stemmer is not safe to share, and a lock on one could be left held by a fork."""

    def __init__(self) -> None:
        self.by_language: dict[str, Stemmer.Stemmer] = {}


_stemmers = _Stemmers()


def stem(word: str, language: str) -> str:
    if (stemmer := _stemmers.by_language.get(language)) is None:
        stemmer = _stemmers.by_language[language] = Stemmer.Stemmer(language, 0)
    return str(stemmer.stemWord(word))


def languages_of(text: str) -> tuple[str, ...]:
    """The languages in Latin script that lower-case text is likeliest to be in, English aside."""
    words = set(text.split())
    letters = set() if text.isascii() else {letter for letter in set(text) if letter > "\x7f"}
    if not (signs := _BY_SIGN.keys() & (words | letters)):
        return ()
    votes = Counter(language for sign in signs for language in _BY_SIGN[sign])
    if (most := max(votes.values())) <= len(words & STOP_WORDS):
        return ()
    return tuple(language for language in _LATIN if votes[language] == most)[:_MOST_LANGUAGES]


def stems(word: str, bare: str, languages: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each (language, stem) of a lower-case word. `bare` is the same word without its accents."""
    found = _SCRIPTS.match(word)
    match script := found.lastgroup if found else None:
        case None:
            return
        case "latin" if len(word) < _SHORTEST:
            return
        case "latin":  # People often leave the accents out, and stemmers go by them.
            yield from ((name, stem(form, name)) for name in languages for form in {word, bare})
        case "hebrew":
            prefixes = _HEBREW_PREFIXES.match(bare)
            assert prefixes is not None
            # Any of those letters may instead be the word's own.
            for start in {0, *map(prefixes.end, range(1, 5))} - {-1}:
                if len(rest := bare[start:]) >= _SHORTEST:
                    yield "hebrew", _HEBREW_ENDING.sub("", rest).translate(_HEBREW_FINALS)
        case "arabic":
            yield "arabic", stem(bare, "arabic")
            if core := _ARABIC.fullmatch(bare):
                yield "arabic", core[1]
        case _:
            yield script, stem(word, script)
