import pytest

from kt_plugin.checks import check_settings


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({}, []),
        ({"MASTERED_FROM": 0.9, "NIGHTLY_AT": "23:05"}, []),
        ({"MASTERED_FROM": 0.83}, ["E003"]),
        ({"MASTERED_AT": 0.9, "CLOSE_AT": 0.6}, ["W002"] * 2),
        ([], ["E001"]),
        ({"MASTERD_AT": 0.9}, ["E002"]),
        ({"MASTERED_FROM": 95, "MIN_ATTEMPTS": True, "NIGHTLY_AT": "2am"}, ["E003"] * 3),
        ({"CLOSE_FROM": 0.8}, ["E004"]),
    ],
)
def test_bad_settings_are_reported(settings, given, found):
    settings.KT_PLUGIN = given
    assert [message.id for message in check_settings()] == [f"kt_plugin.{code}" for code in found]


def test_a_misspelt_key_gets_a_suggestion(settings):
    settings.KT_PLUGIN = {"mastered": 0.9}
    assert check_settings()[0].hint == "Did you mean MASTERED_FROM?"


def test_a_retired_threshold_names_its_successor(settings):
    settings.KT_PLUGIN = {"MASTERED_AT": 0.95}
    assert check_settings()[0].hint.startswith("Remove it. MASTERED_FROM is a mean mark, 0.8 unless you set it")
