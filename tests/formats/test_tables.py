import pytest

from fraise._core.times import stamp
from fraise._formats.dates import Dates


def test_the_sample(read, samples):
    first, second, third = read(samples / "facts.csv").facts
    assert first.text == "Ilse keeps bees, and sells the honey"
    assert (first.topics, first.entities) == (("farm", "food"), ("ilse",))
    assert (first.said, first.source) == ("2025-03-04T00:00:00Z", "facts.csv")
    assert (first.meta, second.meta) == ({"shelf": "top"}, None)
    assert (third.text, third.entities) == ('Noor said "mind the tide"', ("noor", "acme, inc."))


@pytest.mark.parametrize(
    "content",
    [
        'text,topics,date\n"bees, mostly",farm,2025-03-04\nhoney,food,2025-03-25\n',
        "Fact;Tags;Said\nbees, mostly;farm;04.03.2025\nhoney;food;25.03.2025\n",
        "DATE\tVALUE\tTOPIC\n04/03/2025\tbees, mostly\tfarm\n25/03/2025\thoney\tfood\n",
        "sep=;\ntext;topics;date;\nbees, mostly;farm;3/4/25;\n;;;\n\nhoney;food;3/25/25;\n",
        'Notes,,\nExported,today,\n,,\ntext,topics,date\n"bees, mostly",farm,45720\n'
        "honey,food,45741",
        ' Text , Topics , Date (UTC) \n "bees, mostly" , farm , 4 March 2025\n'
        'honey,food,"Mar 25, 2025" \n',
        ',,,\n,text,topics,created_at\n,"bees, mostly",farm,2025/3/4\n,honey,food,20250325\n',
        "text|topics|date\nbees, mostly|['farm']|2025-03-04\n\ufefftext|topics|date\n"
        "honey|#food|2025-03-25\n",
    ],
)
def test_tables_as_people_save_them(read, content):
    for name in ("a.csv", "a.txt"):
        assert [(f.text, f.topics, f.said, f.meta) for f in read(name, content).facts] == [
            ("bees, mostly", ("farm",), "2025-03-04T00:00:00Z", None),
            ("honey", ("food",), "2025-03-25T00:00:00Z", None),
        ]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("My facts\nfact\nbees, mostly\nnote; honey\n", ["bees, mostly", "note; honey"]),
        ('Ilse keeps bees\n"honey, mostly"\n', ["Ilse keeps bees", "honey, mostly"]),
        ('text,kind\n"two\r\nlines",note\na 5" nail,note\n', ["two\nlines", 'a 5" nail']),
        ('text\tkind\n"Mind the tide" said Noor\tx\n', ['"Mind the tide" said Noor']),
        ("text,kind\n,blank\nshort\n", ["short"]),
        ("text,kind\n'=' means equals,x\n", ["'=' means equals"]),
        ("text,topics\n", []),
        ("Notes\nnote,shelf\nbees,top\n", ["bees"]),
        ("Owner,Ilse\n\nnote,shelf\nbees,top\n", ["bees"]),
    ],
)
def test_odd_tables(read, content, texts):
    assert read("a.csv", content).texts == texts


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("bees, mostly,2025-03-04", "has 3 cells and the header 2"),
        ('"bees,2025-03-04', "a quote is not closed"),
        ("bees,soon", '"soon" is not a date'),
        ("bees,31/02/2025", '"31/02/2025" is not a date'),
        ("bees,03/04/2025", "--date-order dmy"),
    ],
)
def test_a_bad_row_is_named_and_the_rows_after_it_are_read(read, row, cause):
    found = read("a.csv", f'text,date\nfirst,\n{row}\nnext,\n"last",\n')
    assert "a.csv, line 3: " in found.problem
    assert cause in found.problem
    assert [fact.text for fact in found.kept] == ["first", "next", "last"]


def test_the_order_of_day_and_month_comes_from_the_flag_or_anywhere_in_the_file(read):
    table = "text,date\n" + "bees,03/04/2025\n" * 100
    assert read("a.csv", table, date_order="dmy").facts[0].said[:10] == "2025-04-03"
    assert read("a.csv", table, date_order="mdy").facts[0].said[:10] == "2025-03-04"
    assert read("a.csv", table + "x,13/04/2025").facts[0].said[:10] == "2025-04-03"
    mixed = read("a.csv", table + "x,13/04/2025\ny,04/13/2025")
    assert "line 103" in mixed.problem
    assert "other dates in the file are dmy" in mixed.problem


def test_a_single_column_is_recognised_by_its_header(read):
    assert read("download", 'text\n"bees, mostly"\n').texts == ["bees, mostly"]


def test_a_row_of_data_is_not_taken_for_the_header(read):
    found = read("a.csv", "what,kind\nbees,note\nhay,fact")
    assert found.texts == ["what: bees; kind: note", "what: hay; kind: fact"]
    for table in ("Ilse keeps bees,farm\nNoor sails,sea", "1,bees\n2,hay"):
        assert "give it a header row" in read("a.csv", table).problem


@pytest.mark.parametrize(
    ("table", "texts"),
    [
        ("Title,Body\nHive,Paint it\nShed,\n,Mow", ["Hive: Paint it", "Shed", "Mow"]),
        ("Summary,Key,Description,Notes\nLeak,B-1,In the roof,Wet", ["Leak: In the roof: Wet"]),
        ("name,text\nIlse,Ilse keeps bees", ["Ilse keeps bees"]),
        ("Summary\n\nName,Town,Date\nMill,Ely,2025-03-25\nForge,,", ["Mill; Town: Ely", "Forge"]),
        ("Stock;\nWare;Ort\nHonig;Keller\n1;2", ["Ware: Honig; Ort: Keller"]),
        ("thread,title,text\na,Bees,ok", ["ok"]),
    ],
)
def test_a_title_and_unknown_columns_are_part_of_the_fact(read, table, texts):
    assert read("a.csv", table).texts == texts


def test_labels_may_be_objects_with_a_name(read):
    issue = {"title": "Crash", "body": None, "labels": [{"id": 7, "name": "bug"}]}
    assert [(f.text, f.topics) for f in read("i.json", [issue]).facts] == [("Crash", ("bug",))]


def test_columns_that_share_a_name_are_all_kept(read):
    (fact,) = read("a.csv", "Summary,Labels,Labels,Comment,Comment\nLeak,roof,barn,a,b").facts
    assert fact.topics == ("roof", "barn")
    assert fact.meta == {"Summary": "Leak", "Comment": "a", "Comment 2": "b"}


def test_the_advice_on_an_unknown_table_in_a_folder_works_for_sync(command, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "stock.csv").write_text("item,shelf\nhoney,top")
    (tmp_path / "notes" / "a.md").write_text("Ilse keeps bees")
    assert "name the file itself" in command("sync", "notes").err
    command("sync", "notes/stock.csv")
    assert "item: honey; shelf: top" in command("recall", "honey").out


def test_dotted_dates_put_the_day_first_unless_the_file_shows_otherwise(read):
    table = "text,date\nbees,03.04.2025\n"
    assert read("a.csv", table).facts[0].said[:10] == "2025-04-03"
    assert read("a.csv", table + "hay,03.25.2025").facts[0].said[:10] == "2025-03-04"


@pytest.mark.parametrize(
    ("written", "time"),
    [
        ("3/25/2025 12:05 AM", "2025-03-25T00:05:00Z"),
        ("25 March 2025 12:05 PM", "2025-03-25T12:05:00Z"),
        ("25 March 2025 11:05 PM EST", "2025-03-26T04:05:00Z"),
        ("Dienstag, 04.03.2025", "2025-03-04T00:00:00Z"),
        ("March 2025", "2025-03-01T00:00:00Z"),
        ("2025-03", "2025-03-01T00:00:00Z"),
    ],
)
def test_the_edges_of_a_day_and_a_month(written, time):
    assert stamp(Dates(None).read(written)) == time


def test_columns_are_chosen_by_name_or_number(read):
    table = "Frage;Antwort;Datum\nBienen?;Ilse;25.03.2025\n"
    (fact,) = read("a.csv", table, columns={"text": ["frage", "antwort"], "said": ["3"]}).facts
    assert (fact.text, fact.said, fact.meta) == ("Bienen?: Ilse", "2025-03-25T00:00:00Z", None)
    assert read("a.csv", "1,bees\n2,honey", columns={"text": ["2"]}).texts == ["bees", "honey"]
    assert read("a.csv", "n,bees\n2,note", columns={"text": ["2"]}).texts == ["bees", "note"]
    wrong = read("a.csv", table, columns={"text": ["frage"], "said": ["tag"]})
    assert "--column said=tag names no column" in wrong.problem


def test_a_table_of_messages_becomes_threads(read):
    table = "thread,speaker,message,date,time\na,Ilse,ok,2025-03-25,9:30 PM\nb,user,ok\nb,user,ok"
    assert [(f.text, f.thread, f.said, f.place, f.source) for f in read("a.csv", table).facts] == [
        ("Ilse: ok", "a", "2025-03-25T21:30:00Z", None, None),
        ("User: ok", "b", None, 0, None),
        ("User: ok", "b", None, 1, None),
    ]


def test_json_records_are_read_like_rows(read, samples):
    fact = read(samples / "records.json").facts[0]
    assert (fact.topics, fact.said, fact.meta) == (("farm",), "2025-03-25T00:00:00Z", {"hives": 4})
    assert read("a.json", {"facts": ["bees", "honey"]}).texts == ["bees", "honey"]
    assert read("a.json", [{"fact": "bees", "entities": []}]).texts == ["bees"]
    sizes = read("a.json", [{"text": "a", "vector": [1, 2]}, {"text": "b", "vector": [1]}])
    assert "item 2: its vector has 1 numbers and the graph's have 2" in sizes.problem


@pytest.mark.parametrize(
    "written",
    [
        "2025-03-25T14:30:00Z",
        "2025-03-25 14:30",
        "2025-03-25T20:00:00+0530",
        "2025-03-25 14:30:00 UTC",
        "25.03.2025 15:30 CET",
        "25.3.25, 14:30:00",
        "3/25/2025 2:30\u202fPM",
        "25-Mar-25 14:30",
        "March 25th, 2025 at 2:30pm",
        "25. März 2025 14:30",
        "Dienstag, 25. März 2025 14:30",
        "mardi 25 mars 2025 à 14h30",
        "03.25.2025 14:30",
        "25/Mar/25 2:30 PM",
        "Tue, 25 Mar 2025 07:30:00 -0700",
        "Tue Mar 25 14:30:00 2025",
        "Tue Mar 25 2025 15:30:00 GMT+0100 (Central European Standard Time)",
        "2025年3月25日 14:30",
        "45741.604167",
        1742913000,
        1742913000.0,
        1742913000000,
    ],
)
def test_spellings_of_a_time(written):
    assert stamp(Dates(None).read(written)) == "2025-03-25T14:30:00Z"


@pytest.mark.parametrize(
    "written", ["14:30", "25 March", "7", "2025-13-01", "yesterday", "2025-03-25 14:30 IST", True]
)
def test_what_is_no_date_is_never_guessed(written):
    with pytest.raises(ValueError, match="is not a date"):
        Dates(None).read(written)
