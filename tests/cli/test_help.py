"""What ``--help`` lists."""

import re

import pytest

from stream_conformal.cli import main
from stream_conformal.cli.headings import HEADINGS


def listed(text):
    return re.findall(r"^  (?:-h, )?--([\w-]+)", text, re.MULTILINE)


@pytest.mark.parametrize("name", ["demo", "run", "compare", "stream", "serve"])
def test_each_option_is_listed_once(name, command):
    flags = [flag for option in main.commands[name].params for flag in option.opts]
    expected = sorted(flag[2:] for flag in [*flags, "--help"] if flag.startswith("--"))
    assert sorted(listed(command(name, "--help").stdout.partition("Options:")[2])) == expected


def test_the_headings_name_only_real_options(command):
    real = {flag for name in ("run", "stream") for flag in listed(command(name, "--help").stdout)}
    assert set(" ".join(HEADINGS.values()).split()) <= real


def test_the_demo_offers_nothing_that_its_sample_cannot_take(command):
    assert not re.search("class|cqr|scaled", command("demo", "--help").stdout)
