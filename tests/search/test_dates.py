"""The times that questions name, asked on Wednesday 10 June 2026."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from fraise._core import times
from fraise._language import dates

NOW = times.micros(datetime(2026, 6, 10, 15, tzinfo=UTC))

# The first period, as its first day and the day after its last, and the ways to name it.
WAYS = {
    "2026-03-18 2026-03-19": "on 18 March 2026|March 18th|on the 18th of March|18.03.2026|3/18/2026"
    "|18/3/2026|3/18/26|on 3/18|2026-03-18|2026/3/18|2026-03-18T08:00|18-Mar-2026|Mar. 18, 2026"
    "|on Wednesday, March 18, 2026|2026年3月18日|3月18日|在3月18号那天|三月十八日"
    "|２０２６年３月１８日"
    "|二〇二六年三月十八日|2026년 3월 18일에|am 18. März 2026|am 18.3.|le 18 mars|18 mars 2026"
    "|el 18 de marzo de 2026|em 18 de março|il 18 marzo|op 18 maart|18 марта 2026 года",
    "2026-03-01 2026-04-01": "in March|in march|March 2026|2026-03|3月|三月份|im März|en mars"
    "|в марте"
    "|last March|this March|in early March|from March|3월|a marzo",
    "2026-05-01 2026-06-01": "in May|in may|last month|上个月|先月|지난달|letzten Monat"
    "|le mois dernier"
    "|el mes pasado|no mês passado|il mese scorso|vorige maand|в прошлом месяце|im Mai|en mayo",
    "2023-05-05 2023-05-06": "on 5th of May, 2023",
    "2024-02-01 2024-03-01": "2024-02|in February 2024",
    "2024-02-29 2024-03-01": "29 February",
    "2025-12-01 2026-01-01": "in December|December|12月",
    "2025-03-01 2025-04-01": "去年3月|in March last year|March of last year|去年の3月",
    "2026-03-01 2026-03-11": "3月上旬|3月初",
    "2026-03-11 2026-03-21": "3月中旬",
    "2026-03-21 2026-04-01": "3月下旬|3月底",
    "2025-01-01 2026-01-01": "during 2025|2025年|去年|last year|l'année dernière|в 2025 году|작년",
    "2026-01-01 2026-07-01": "上半年|in the first half of 2026|H1 2026",
    "2026-01-01 2026-04-01": "Q1 2026|in Q1|2026 Q1|first quarter of 2026|last quarter|第一季度"
    "|上个季度|2026年Q1",
    "2026-06-10 2026-06-11": "today|今天|今日|오늘|heute|aujourd’hui|hoy|hoje|oggi|vandaag|сегодня",
    "2026-06-09 2026-06-10": "yesterday|yesterday's|yesterday morning|last Tuesday|on Tuesday|周二"
    "|昨天|昨日|어제|gestern|hier soir|ayer|ontem|ieri|gisteren|вчера|am Dienstag|mardi dernier"
    "|el martes|во вторник|火曜日|화요일|a day ago",
    "2026-06-08 2026-06-09": "the day before yesterday|前天|vorgestern|avant-hier|一昨日",
    "2026-06-07 2026-06-08": "3 days ago|three days ago|三天前|3日前|3일 전|vor drei Tagen"
    "|hace 3 días"
    "|il y a 3 jours|há 3 dias|3 giorni fa|3 dagen geleden|3 дня назад",
    "2026-06-03 2026-06-04": "last Wednesday",
    "2026-06-02 2026-06-03": "上周二|Tuesday last week|last week on Tuesday|先週の火曜日"
    "|지난주 화요일",
    "2026-06-01 2026-06-08": "last week|上周|先週|지난주|letzte Woche|la semaine dernière"
    "|vorige week"
    "|la semana pasada|na semana passada|la settimana scorsa|на прошлой неделе",
    "2026-06-06 2026-06-08": "last weekend|over the weekend|上周末|am Wochenende",
    "2026-06-07 2026-06-11": "in the last 3 days|past three days|最近三天|in den letzten 3 Tagen"
    "|les 3 derniers jours",
    "2026-06-10 2026-06-10T12": "this morning|今天早上|heute Morgen",
    "2026-06-09T18 2026-06-10T06": "last night|昨晚|anoche",
    "2026-06-09T15 2026-06-10T15": "in the last 24 hours",
    "2026-03-01 2026-06-10T15:00:00.000001": "since March|seit März|3月以来|depuis mars|с марта"
    "|after February",
    "0001-01-01 2026-03-01": "before March|3月之前|until February 2026|vor März",
    "2026-03-01 2026-06-01": "between March and May|from March to May 2026|3月到5月|从3月到5月"
    "|3月から5月まで|von März bis Mai|March - May",
    "2026-03-03 2026-03-06": "from 3 to 5 March|March 3-5|between 3 and 5 March 2026|3月3日到5日"
    "|from 2026-03-03 to 2026-03-05|from March 3 to March 5",
    "2025-11-01 2026-03-01": "from November to February|from November 2025 to February",
    "2020-01-01 2024-01-01": "from 2020 to 2023|in 2020-2023",
    "2026-03-11 2026-03-18": "the week before 18 March 2026",
}


def instant(written, zone=UTC):
    written += ":00" if len(written) == len("2026-06-10T12") else ""
    return times.micros(datetime.fromisoformat(written).replace(tzinfo=zone))


@pytest.mark.parametrize(
    ("wording", "period"), [(way, ends) for ends, ways in WAYS.items() for way in ways.split("|")]
)
def test_a_time_is_read_and_taken_out(wording, period):
    named = dates.read(f"Standup {wording} ?", NOW, UTC)
    assert named.periods[:1] == [tuple(map(instant, period.split()))]
    assert named.rest in ("Standup ?", "Standup the ?")
    assert named.yearless or len(named.periods) == 1


NO_TIMES = (
    "may I march on?|31 February 2024|port 2024|this may break the deploy|python 3 may fail"
    "|logging in may fail|the 2nd may be wrong|upgrade to 3.11.2|id 1.2.2020|version 10.2.2020"
    "|1.2.2020|10.1.2.2020|localhost:2020|3/4 cup|stir in 3/4 cup|on 3/4 of the nodes|3个月"
    "|was ist hier los|wie is hier|non l'ho mai visto|life on mars|3 mars bars|Mars 2020 rover"
    "|long ago|set 3 out of 5|hold the mayo|ask April|Marco said so|the deploy runs on Fridays"
    "|every Tuesday|next Tuesday|每周二|下周二|目前天气|线上月活|after 2000 requests|in 2048 bytes"
    "|the last day of the trip|the h1 tag|тестовая среда|Rio de Janeiro|listen on 2020|一周一次"
    "|restore monday.db|may 3 users log in"
)


@pytest.mark.parametrize("wording", NO_TIMES.split("|"))
def test_words_that_name_no_time(wording):
    assert dates.read(wording, NOW, UTC) == ([], wording, False)


def test_a_date_in_either_order_gives_both():
    starts = [start for start, _ in dates.read("03/04/2026", NOW, UTC).periods]
    assert starts == [instant("2026-03-04"), instant("2026-04-03")]


def test_with_no_year_the_latest_past_comes_first():
    named = dates.read("on 1 July", NOW, UTC)
    years = [times.moment(start).year for start, _ in named.periods]
    assert (years, named.yearless) == ([*range(2025, 2018, -1), 2026], True)


@pytest.mark.parametrize(("day", "hours"), [("2026-03-29", 23), ("2025-10-26", 25)])
def test_a_day_runs_from_midnight_to_midnight(day, hours):
    berlin = ZoneInfo("Europe/Berlin")
    start = instant(day, berlin)
    end = start + times.span(timedelta(hours=hours))
    assert dates.read(day, NOW, berlin).periods == [(start, end)]


def test_today_is_the_askers():
    auckland = ZoneInfo("Pacific/Auckland")
    assert dates.read("today", NOW, auckland).periods[0][0] == instant("2026-06-11", auckland)


@pytest.mark.parametrize("piece", [" ", "1", "1.", "in the ", "may ", "3月", "十", "上", "İ", "- "])
def test_the_longest_question(piece):
    named = dates.read(f"昨天 gestern in {piece * (32_000 // len(piece))} , today", NOW, UTC)
    assert 1 <= len(named.periods) <= 32


def test_questions_that_ask_when():
    asking = "When was it|什么时候搬的|哪天|几月几号|Wann war das|Quand ?"
    asking += "|¿Cuándo fue?|Когда это было|いつ|언제"
    assert all(map(dates.asks_when, asking.split("|")))
    assert not any(map(dates.asks_when, ["what fails when it rains", "いつも使う", "wanna go"]))
