import pytest

from kt_plugin.checks import check_settings


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({}, []),
        ({"MASTERED_AT": 0.9, "NIGHTLY_AT": "23:05"}, []),
        ([], ["E001"]),
        ({"MASTERD_AT": 0.9}, ["E002"]),
        ({"MASTERED_AT": 95, "MIN_ATTEMPTS": True, "NIGHTLY_AT": "2am"}, ["E003"] * 3),
        ({"CLOSE_AT": 0.96}, ["E004"]),
    ],
)
def test_bad_settings_are_reported(settings, given, found):
    settings.KT_PLUGIN = given
    assert [message.id for message in check_settings()] == [f"kt_plugin.{code}" for code in found]


def test_a_misspelt_key_gets_a_suggestion(settings):
    settings.KT_PLUGIN = {"mastered": 0.9}
    assert check_settings()[0].hint == "Did you mean MASTERED_AT?"
