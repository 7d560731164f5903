"""The snippets of the integration guide."""

import re

from tests.conftest import ROOT

TEXT = (ROOT / "docs" / "integration.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^## (.+?)\n(.*?)(?=^## |\Z)", TEXT, re.M | re.S))


def snippets(section):
    """The section's code blocks in order, each as its language and text."""
    return re.findall(r"^```(\w+)\n(.*?)^```", SECTIONS[section], re.M | re.S)
