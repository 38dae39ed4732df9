"""The vocabulary of dates in each language. `patterns.py` has the grammar.

Spaces separate entries, `_` is a space within an entry, and `/` separates synonyms. Each word also
matches without its accents. The keys are:

    months, weekdays, counts, ordinals   in order, from January, Monday, one and first
    units       hour, day, week, month, quarter, year, weekend
    days        today, yesterday, the day before
    hours       this morning, this afternoon, this evening, last night
    this, last, past, ago   words that precede a unit, or follow it if the key ends in `_after`
    on, since, after, before, until, from, between, to, and   prepositions, by their role
    fillers     words that may stand between a preposition and the date
    vague       words such as "early", which are accepted but do not narrow the period
    part        parts of a day, which do not narrow it, since people report events later
    skip        look-alikes, and words such as "next" that put the following date in the future
    markers     common words that show that a question is in this language
"""

# The positions of the entries under `units`.
HOUR, DAY, WEEK, MONTH, QUARTER, YEAR, WEEKEND = range(7)

ENGLISH = {
    "months": "january/jan february/feb march/mar april/apr may june/jun july/jul august/aug "
    "september/sept/sep october/oct november/nov december/dec",
    "weekdays": "monday tuesday/tues wednesday thursday/thurs friday saturday sunday",
    "counts": "one/a/an two/a_couple_of three/a_few/few four five six seven eight nine ten eleven "
    "twelve",
    "ordinals": "first/1st second/2nd third/3rd fourth/4th/last",
    "units": "hour/hours day/days week/weeks month/months quarter/quarters year/years weekend",
    "days": "today yesterday day_before_yesterday",
    "hours": "this_morning this_afternoon this_evening/tonight last_night",
    "half": "half",
    "this": "this",
    "last": "last this_past",
    "past": "past",
    "ago_after": "ago",
    "on": "in on during over at around as_of",
    "since": "since",
    "after": "after",
    "before": "before prior_to",
    "until": "until till up_to",
    "from": "from",
    "between": "between",
    "to": "to until till through",
    "and": "and",
    "of": "of",
    "fillers": "the earlier",
    "vague": "of early late mid spring summer autumn fall winter end_of start_of beginning_of "
    "middle_of first_week_of last_week_of last_day_of last_weekend_of",
    "nth": "st nd rd th",
    "part": "morning afternoon evening night",
    "skip": "every each next black cyber",
}

GERMAN = {
    "months": "januar/jänner februar märz/maerz april mai juni juli august september oktober/okt "
    "november dezember/dez",
    "weekdays": "montag dienstag mittwoch donnerstag freitag samstag/sonnabend sonntag",
    "counts": "einem/einer zwei drei vier fünf sechs sieben acht neun zehn",
    "units": "stunde/stunden tag/tage/tagen woche/wochen monat/monats/monate/monaten quartal "
    "jahr/jahres/jahre/jahren wochenende",
    "days": "heute gestern vorgestern",
    "hours": "heute_morgen/heute_früh heute_nachmittag heute_abend letzte_nacht",
    "this": "diese dieser diesen diesem dieses",
    "last": "letzte letzter letzten letztem letztes vorige voriger vorigen voriges vergangene "
    "vergangener vergangenen vergangenes",
    "ago": "vor",
    "on": "am im in im_jahr vom",
    "since": "seit ab",
    "after": "nach",
    "before": "vor",
    "until": "bis",
    "from": "von vom",
    "between": "zwischen",
    "to": "bis",
    "and": "und",
    "fillers": "der dem den zum",
    "vague": "anfang mitte ende",
    "nth": ".",
    "part": "morgen früh vormittag mittag nachmittag abend nacht",
    "skip": "jeden nächsten nächster kommenden",
    "markers": "am im seit bis vom wir ich ist der das",
}

FRENCH = {
    "months": "janvier/janv février/févr mars avril mai juin juillet août septembre octobre "
    "novembre décembre",
    "weekdays": "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "counts": "un/une deux trois quatre cinq six sept huit neuf dix",
    "units": "heure/heures jour/jours semaine/semaines mois trimestre an/ans/année/années "
    "week-end/weekend",
    "days": "aujourd'hui hier avant-hier",
    "hours": "ce_matin cet_après-midi ce_soir la_nuit_dernière",
    "this": "ce cet cette",
    "last": "dernier dernière derniers dernières",
    "last_after": "dernier dernière passé passée",
    "ago": "il_y_a",
    "on": "en le au pendant",
    "since": "depuis",
    "after": "après",
    "before": "avant",
    "until": "jusqu'à jusqu'au jusqu'en",
    "from": "de du d'",
    "between": "entre",
    "to": "à au jusqu'à jusqu'au",
    "and": "et",
    "fillers": "le la les l' ces",
    "vague": "début fin mi mois_de",
    "nth": "er",
    "part": "matin après-midi soir",
    "skip": "chaque prochain",
    "markers": "le la les qu que quoi quel quelle qui nous vous avons avez ai est et fait dit il "
    "elle au une pour avec depuis soir matin réunion été était passé d",
}

SPANISH = {
    "months": "enero febrero marzo abril mayo junio julio agosto septiembre/setiembre octubre "
    "noviembre diciembre",
    "weekdays": "lunes martes miércoles jueves viernes sábado domingo",
    "counts": "un/una dos tres cuatro cinco seis siete ocho nueve diez",
    "units": "hora/horas día/días semana/semanas mes/meses trimestre año/años fin_de_semana",
    "days": "hoy ayer anteayer/antier/antes_de_ayer",
    "hours": "esta_mañana esta_tarde esta_noche anoche",
    "this": "este esta",
    "last": "pasado pasada",
    "past": "último última últimos últimas",
    "last_after": "pasado pasada",
    "ago": "hace",
    "on": "en el durante",
    "since": "desde",
    "after": "después_de después_del",
    "before": "antes_de antes_del",
    "until": "hasta",
    "from": "de del",
    "between": "entre",
    "to": "a al hasta",
    "and": "y",
    "of": "de del",
    "fillers": "el la los las",
    "vague": "a_principios_de a_mediados_de a_finales_de",
    "nth": "º",
    "part": "por_la_mañana por_la_tarde por_la_noche",
    "skip": "cada los próximo",
    "markers": "el la en de qué que desde hasta",
}

PORTUGUESE = {
    "months": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro "
    "dezembro",
    "weekdays": "segunda-feira terça-feira/terça quarta-feira quinta-feira sexta-feira sábado "
    "domingo",
    "counts": "um/uma dois/duas três quatro cinco seis sete oito nove dez",
    "units": "hora/horas dia/dias semana/semanas mês/meses trimestre ano/anos fim_de_semana",
    "days": "hoje ontem anteontem",
    "hours": "esta_manhã esta_tarde esta_noite noite_passada",
    "this": "este esta neste nesta",
    "past": "último última últimos últimas",
    "last_after": "passado passada",
    "ago": "há faz",
    "ago_after": "atrás",
    "on": "em no na nos nas durante",
    "since": "desde",
    "after": "depois_de após",
    "before": "antes_de",
    "until": "até",
    "from": "de",
    "between": "entre",
    "to": "a até",
    "and": "e",
    "of": "de do da",
    "fillers": "o dia",
    "nth": "º",
    "part": "de_manhã à_tarde à_noite",
    "skip": "cada toda todo próximo próxima rio_de",
    "markers": "em que desde até foi fizemos aconteceu",
}

ITALIAN = {
    "months": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre "
    "novembre dicembre",
    "weekdays": "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "counts": "un/una due tre quattro cinque sei sette otto nove dieci",
    "units": "ora/ore giorno/giorni settimana/settimane mese/mesi trimestre anno/anni "
    "fine_settimana/weekend",
    "days": "oggi ieri l'altro_ieri/altroieri",
    "hours": "stamattina/stamani/questa_mattina questo_pomeriggio stasera la_notte_scorsa",
    "this": "questo questa quest'",
    "last": "scorso scorsa",
    "past": "ultimo ultima ultimi ultime",
    "last_after": "scorso scorsa",
    "ago_after": "fa",
    "on": "in a ad il nel nella negli nelle durante",
    "since": "da dal",
    "after": "dopo",
    "before": "prima_di prima_del",
    "until": "fino_a fino_al",
    "from": "di del",
    "between": "tra fra",
    "to": "a al fino_a fino_al",
    "and": "e",
    "of": "del",
    "fillers": "il lo la l'",
    "nth": "º °",
    "part": "mattina pomeriggio sera notte",
    "skip": "ogni prossimo prossima",
    "markers": "il che cosa di da dal nel abbiamo",
}

DUTCH = {
    "months": "januari februari maart april mei juni juli augustus september oktober november "
    "december",
    "weekdays": "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    "counts": "een twee drie vier vijf zes zeven acht negen tien",
    "units": "uur dag/dagen week/weken maand/maanden kwartaal jaar/jaren weekend",
    "days": "vandaag gisteren/gister/gisteravond eergisteren",
    "hours": "vanochtend/vanmorgen vanmiddag vanavond afgelopen_nacht",
    "this": "deze dit",
    "last": "vorige vorig afgelopen",
    "past": "laatste",
    "ago_after": "geleden",
    "on": "op in tijdens",
    "since": "sinds vanaf",
    "after": "na",
    "before": "vóór",
    "until": "tot tot_en_met",
    "from": "van",
    "between": "tussen",
    "to": "tot tot_en_met",
    "and": "en",
    "fillers": "de het",
    "skip": "elke iedere volgende",
    "markers": "op het wat een van sinds hebben",
}

RUSSIAN = {
    "months": "январь/января/январе февраль/февраля/феврале март/марта/марте апрель/апреля/апреле "
    "май/мая/мае июнь/июня/июне июль/июля/июле август/августа/августе сентябрь/сентября/сентябре "
    "октябрь/октября/октябре ноябрь/ноября/ноябре декабрь/декабря/декабре",
    "weekdays": "понедельник/понедельника вторник/вторника среда/среду/среды четверг/четверга "
    "пятница/пятницу/пятницы суббота/субботу/субботы воскресенье/воскресенья",
    "counts": "один/одну два/две три четыре пять шесть семь восемь девять десять",
    "units": "час/часа/часов день/дня/дней неделя/неделю/неделе/недели/недель "
    "месяц/месяца/месяце/месяцев квартал/квартале год/года/году/лет выходные/выходных",
    "days": "сегодня вчера позавчера",
    "hours": "сегодня_утром сегодня_днём сегодня_вечером прошлой_ночью",
    "this": "этот эту этой этом этого эти этих",
    "last": "прошлый прошлая прошлую прошлой прошлом прошлого прошлое прошлые прошлых",
    "past": "последний последнюю последние последних",
    "ago_after": "назад",
    "on": "в во на за",
    "since": "с со",
    "after": "после",
    "before": "до",
    "between": "между",
    "to": "по до",
    "and": "и",
    "vague": "начале середине конце",
    "nth": "-го -е",
    "year_after": "года году год г. г",
    "part": "утром днём вечером ночью",
    "skip": "каждый каждую каждое следующий следующую",
}

# Chinese, Japanese and Korean write dates in one order, and share most of the characters.
EAST_ASIAN = {
    "weekdays": "月曜日/月曜/월요일 火曜日/火曜/화요일 水曜日/水曜/수요일 木曜日/木曜/목요일 "
    "金曜日/金曜/금요일 土曜日/土曜/토요일 日曜日/日曜/일요일",
    "units": "小时/小時/時間/시간 天/日/일 周/週/週間/星期/礼拜/禮拜/주/주일 "
    "月/ヶ月/か月/カ月/개월/달 "
    "季度/四半期/분기 年/년 周末/週末/주말",
    "days": "今天/今日/本日/오늘 昨天/昨日/きのう/어제 前天/一昨日/おととい/그저께/그제 大前天",
    "hours": "今早/今天早上/今天上午/今朝/오늘_아침 今天下午/오늘_오후 今晚/今天晚上/今夜/오늘_밤 "
    "昨晚/昨夜/昨天晚上/어젯밤",
    "years": "今年/올해/금년 去年/昨年/작년/지난해 前年/一昨年/재작년",
    "halves": "上半年/上半期/상반기 下半年/下半期/하반기",
    "thirds": "上旬/初/초 中旬/중순 下旬/底/末/말",
    "this": "这 這 本 今 이번",
    "last": "上 先 지난 저번",
    "before_last": "上上 先々 지지난",
    "past": "最近 过去 過去 近 这 這 前 直近 최근 지난",
    "ago_after": "前 之前 以前 전",
    "on": "在 于 於",
    "since": "自从 自從",
    "until": "直到 截至 截止到",
    "from": "从 從",
    "to": "到 至 ~ ～ 〜",
    "and": "和 与 與 と",
    "since_after": "以来 以來 开始 開始 至今 到现在 以降 から 부터 이후",
    "after_after": "之后 之後 以后 以後",
    "before_after": "之前 以前 이전",
    "until_after": "为止 為止 まで 까지",
    "between_after": "之间 之間 の間",
    "fillers": "那天 当天 當天 那一天 的时候 期间 以内 份 的 に の は 에는 에 의 동안",
    "part": "早上 上午 中午 下午 晚上",
    "skip": "目前 以前 之前 当前 提前 如今 至今 晚上 早上 马上 线上 网上 以上 日本 成本 版本 基本 "
    "脚本 文本 过去 失去 附近 将近 接近 一下 一周 一週 每周 每週 每星期 每个星期 下周 下週 下星期 "
    "下个星期 下礼拜 一月一次 五月天",
    # After one of these, a month or weekday is not in the past.
    "coming": "明年 来年 每年 毎年 来週 毎週 내년 매년 매주 다음_주",
    # After 周一 or 周日, these show that the last character starts another word.
    "not_weekday": "起 直 共 些 次 般 定 样 志 报 程 个 天",
}

SPACED = (ENGLISH, GERMAN, FRENCH, SPANISH, PORTUGUESE, ITALIAN, DUTCH, RUSSIAN)

# On their own, these are as likely to be names or other words as dates.
AMBIGUOUS = (
    "jan feb mar apr jun jul aug sep sept oct nov dec okt dez march april may june august "
    "augustus mai mars mei mayo marco julio abril avril maio janeiro juni juli domingo domenica "
    "март марта марте мая август августа среда среду среды"
)
# These are everyday words in other languages, so they need one of their own language's markers.
FALSE_FRIENDS = "hier mars mayo marco julio mai mei domingo hoy"
# English words that can follow a date, but not the verb "may" or a count of things.
AFTER_A_TIME = (
    "and or to at in on for with about when what which who where why how did do was were is i "
    "we you he she they it the a my our that until till through last this"
)
# A number before one of MEASURES is an amount, and a number after one of LABELS is an identifier.
MEASURES = "ms milliseconds seconds bytes bits kb mb gb px tokens rows lines words steps users"
LABELS = "version v ver release build port id ticket issue tag rev revision firmware 版本"

ASKS_WHEN = (
    r"^(?:when|quand|quando|cuando|wanneer|когда)\b"
    r"|\b(?:how long|(?:what|which) (?:year|month|date|day|time)|since when|wann|wie lange"
    r"|welche[mn] (?:tag|monat|jahr)|cuándo|cuánto tiempo|qué (?:día|mes|año|fecha)"
    r"|(?:depuis|est) quand|combien de temps|quel(?:le)? (?:jour|mois|année|date)|quanto tempo"
    r"|que (?:dia|mês|ano)|che (?:giorno|mese|anno)|hoe lang|welke (?:dag|maand|datum)"
    r"|как долго|какого числа|каком (?:году|месяце))\b"
)
ASKS_WHEN_UNSPACED = (
    "什么时候 什麼時候 啥时候 什么时间 何时 何時 哪天 哪一天 哪年 哪一年 哪个月 几月 "
    "幾月 几号 幾號 "
    "几点 星期几 周几 多久 多长时间 いつ 何日 何月 何年 何曜日 언제 며칠 몇_월 몇_시"
)
# These contain one of the question words above, but are not questions.
NOT_WHEN = "いつも いつか いつでも 언제나 언제든 언젠가"
