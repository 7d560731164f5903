from argparse import ArgumentParser

import pytest

from kt_plugin.errors import InvalidInput
from kt_plugin.formats.options import ReadOptions, add_arguments


def parse(*flags):
    parser = ArgumentParser()
    add_arguments(parser)
    return ReadOptions.from_arguments(vars(parser.parse_args(flags)), "Europe/Paris")


def test_flags_become_options():
    options = parse("--map", "student=login", "--map", "score=a=b", "--quiz", "Week 1", "--blanks-wrong")
    mapping = {"student": "login", "score": "a=b"}
    assert options == ReadOptions(mapping=mapping, quiz="Week 1", blanks_wrong=True, zone="Europe/Paris")


def test_a_flag_overrides_the_sites_zone():
    assert parse("--zone", "Asia/Tokyo").zone == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("flag", "value", "field"),
    [
        ("--map", "login", "mapping"),
        ("--map", "pupil=login", "mapping"),
        ("--zone", "Mars/Olympus", "zone"),
        ("--encoding", "klingon", "encoding"),
    ],
)
def test_a_bad_option_is_named(flag, value, field):
    with pytest.raises(InvalidInput) as caught:
        parse(flag, value)
    assert caught.value.field == field
