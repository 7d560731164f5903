from tests.classes import answer, export
from tests.pages.browsing import body, words
from tests.reports.test_gradebook import put_in_unit

FILE = "settings/gradebook.csv"


def test_settings_offers_the_commands_file_and_units_once_there_are_some(teacher):
    answer("1101", student="ann")
    assert teacher.downloads(FILE) == export("gradebook")
    assert "A column for each unit" not in teacher.reads("settings/")
    assert "No skill is in a unit" in words(body(teacher.client.get(teacher.url(f"{FILE}?by=unit"), follow=True)))
    put_in_unit(teacher.course, "Number", 0, "add")
    assert "A column for each unit" in teacher.reads("settings/")
    assert teacher.downloads(f"{FILE}?by=unit&layout=canvas")[0]["Number proficiency"] == "100"


def test_it_is_withheld_while_names_are_hidden(teacher):
    answer("1101", student="secret-key")
    assert "Download grades" not in teacher.reads("settings/?hide=1")
    assert "secret-key" not in teacher.html(FILE)
