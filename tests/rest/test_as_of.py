from datetime import timedelta

from kt_plugin.models import Attempt
from tests.classes import START, answer


def test_mastery_and_its_history_as_of_a_time_are_those_of_the_cut_log(teacher):
    for student in "ab":
        answer("1111000", student=student)
    answer("1", student="late", start=9)
    cut = START + timedelta(minutes=3)

    def read(**query):
        pages = (
            teacher.get("mastery/", course="c", **query),
            teacher.get("mastery/history/", course="c", student="a", **query),
        )
        return [page["results"] for page in pages]

    now, then = read(), read(at=cut.isoformat())
    assert read(at=str(START.date())) == now
    assert [(row["student"], row["attempts"]) for row in then[0]] == [("a", 4), ("b", 4)]
    Attempt.objects.filter(timestamp__gt=cut).delete()
    assert read() == then
