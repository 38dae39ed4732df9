"""Stemming, language detection, and the word lists for English.

For most scripts, the script decides which Snowball stemmer to use. In Latin script, a fact's
language is detected from its function words. A query is often too short for that, so it is stemmed
for every language that its graph holds.
"""

import threading
from collections import Counter
from collections.abc import Iterator

import regex
import Stemmer

# Negations are absent on purpose: "not vegetarian" must not read as "vegetarian".
STOP_WORDS = frozenset(
    """
    a an the this that these those some any each such
    i me my mine myself we us our ours ourselves you your yours yourself yourselves
    he him his himself she her hers herself it its itself they them their theirs themselves
    what which who whom whose when where why how
    am is are was were be been being have has had having do does did doing
    will would shall should can could might
    and or but if then than as so because while
    of to in on at by for with about from into onto
    there here very just too also
    """.split()  # noqa: SIM905
)

# Inflections that no suffix rule reaches. Forms that are commonly another word ("left", "saw",
# "found", "rose") are here only where the verb is by far the likelier.
_IRREGULAR = """
    become became|begin began begun|break broke broken|bring brought|build built|buy bought
    catch caught|choose chose chosen|come came|dig dug|draw drew drawn|drink drank drunk
    drive drove driven|eat ate eaten|fall fell fallen|feed fed|feel felt|fight fought|find found
    fly flew flown|forget forgot forgotten|freeze froze frozen|get got gotten|give gave given
    go went gone goes|grow grew grown|hang hung|hear heard|hide hid hidden|hold held|keep kept
    know knew known|lead led|learn learnt|lend lent|lose lost|make made|mean meant|meet met
    pay paid|ride rode ridden|run ran|say said|see saw seen|seek sought|sell sold|send sent
    shoot shot|show shown|sing sang sung|sit sat|sleep slept|speak spoke spoken|spend spent
    stand stood|steal stole stolen|swim swam swum|take took taken|teach taught|tell told
    think thought|throw threw thrown|understand understood|wake woke woken|wear wore worn
    win won|write wrote written|child children|foot feet|man men|mouse mice|person people
    tooth teeth|woman women|index indices|wife wives|knife knives|shelf shelves
"""
BASE_FORMS = {
    form: family.split()[0]
    for family in _IRREGULAR.strip().replace("\n", "|").split("|")
    for form in family.split()[1:]
}

# Words by which a fact says when something happened. May and March are more often something else.
TIME_WORDS = frozenset(
    """
    yesterday today tonight tomorrow ago last next recently weekend week month year
    monday tuesday wednesday thursday friday saturday sunday
    january february april june july august september october november december
    """.split()  # noqa: SIM905
)


# Clues to each language: common words that English lacks, then letters that few others have.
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
_LANGUAGES_BY_CLUE: dict[str, list[str]] = {}
for _language, _clues in _LATIN.items():
    for _clue in _clues.split():
        _LANGUAGES_BY_CLUE.setdefault(_clue, []).append(_language)
_MAX_LANGUAGES = 3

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
    """Each thread's own stemmers. They are not thread-safe, and a fork could leave a lock held."""

    def __init__(self) -> None:
        self.by_language: dict[str, Stemmer.Stemmer] = {}


_stemmers = _Stemmers()


def stem(word: str, language: str) -> str:
    if (stemmer := _stemmers.by_language.get(language)) is None:
        stemmer = _stemmers.by_language[language] = Stemmer.Stemmer(language, 0)
    return str(stemmer.stemWord(word))


def languages_of(text: str) -> tuple[str, ...]:
    """Return the likeliest Latin-script languages of lower-case text, or none for English."""
    words = set(text.split())
    letters = set() if text.isascii() else {letter for letter in set(text) if letter > "\x7f"}
    if not (clues := _LANGUAGES_BY_CLUE.keys() & (words | letters)):
        return ()
    votes = Counter(language for clue in clues for language in _LANGUAGES_BY_CLUE[clue])
    if (most := max(votes.values())) <= len(words & STOP_WORDS):
        return ()
    return tuple(language for language in _LATIN if votes[language] == most)[:_MAX_LANGUAGES]


def stems(word: str, bare: str, languages: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield each (language, stem) of a lower-case word. `bare` is the word without its accents."""
    found = _SCRIPTS.match(word)
    match script := found.lastgroup if found else None:
        case None:
            return
        case "latin" if len(word) < _SHORTEST:
            return
        case "latin":  # Stemmers rely on accents, which people often omit.
            yield from ((name, stem(form, name)) for name in languages for form in {word, bare})
        case "hebrew":
            prefixes = _HEBREW_PREFIXES.match(bare)
            assert prefixes is not None
            # Each prefix letter may instead belong to the word, so every reading is kept.
            for start in {0, *map(prefixes.end, range(1, 5))} - {-1}:
                if len(rest := bare[start:]) >= _SHORTEST:
                    yield "hebrew", _HEBREW_ENDING.sub("", rest).translate(_HEBREW_FINALS)
        case "arabic":
            yield "arabic", stem(bare, "arabic")
            if core := _ARABIC.fullmatch(bare):
                yield "arabic", core[1]
        case _:
            yield script, stem(word, script)
