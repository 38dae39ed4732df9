"""The little that search knows about English beyond its stemmer."""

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
