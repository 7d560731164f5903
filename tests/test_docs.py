"""The manual's links lead somewhere, its Python examples run, and it leaves out no command, task, setting or check."""

import re
from functools import cache

import pytest
from django.core.management import get_commands

from kt_plugin import api, tasks
from kt_plugin.conf import OPTION_NAMES
from kt_plugin.models import Attempt
from tests.conftest import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


@cache
def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return BLOCK.sub("", text_of(page))


def links_of(page):
    """Each link within the project, as a file and an anchor."""
    targets = (target.partition("#") for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)))
    return [((page.parent / file).resolve() if file else page, anchor) for file, _, anchor in targets]


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run_examples(page):
    """Runs the page's Python. A block that starts with a file's name is for a host project, and is left out."""
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python" and not re.match(r"# \S+\.py\n", code):
            exec(compile(code, page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    readme, *manual = PAGES
    assert set(manual) <= {file for file, _anchor in links_of(readme)}


def test_the_readme_sets_up_a_site_as_the_tested_guide_does():
    for _language, code in BLOCK.findall(text_of(ROOT / "README.md")):
        if re.match(r"# \S+\.py\n", code):
            assert code in text_of(DOCS / "integration.md")


def test_the_readmes_example_records_an_answer_and_reads_it_back(live, capsys):
    run_examples(ROOT / "README.md")
    status, chance = capsys.readouterr().out.splitlines()
    assert status == "too_early"
    assert 0 < float(chance) < 1


def test_the_python_apis_example_explains_a_prediction_and_regrades(live, capsys):
    run_examples(DOCS / "python-api.md")
    status, summary, *reasons = capsys.readouterr().out.splitlines()
    assert re.fullmatch(r"(close|mastered) \d\d%", status)
    assert "base rate" in summary
    assert len(reasons) == 5
    assert list(Attempt.objects.values_list("correct", flat=True)) == [True] * 4


def test_the_next_problems_example_recommends_what_it_registered(live, capsys):
    run_examples(DOCS / "recommendations.md")
    assert capsys.readouterr().out == "q1 halves new_skill\n"


def test_every_function_of_the_python_api_is_documented():
    manual = text_of(DOCS / "python-api.md") + text_of(DOCS / "importing.md")
    assert [name for name in api.__all__ if name.islower() and not re.search(rf"`{name}\b", manual)] == []


def test_operations_lists_every_command():
    listed = re.findall(r"^\| `(kt_\w+)` \|", text_of(DOCS / "operations.md"), re.M)
    assert set(listed) == {name for name, app in get_commands().items() if app == "kt_plugin"}


def test_operations_lists_every_task():
    listed = re.findall(
        r"^\| `(kt_plugin\.[a-z_]+)` \|", text_of(DOCS / "operations.md").partition("## Permissions")[0], re.M
    )
    assert set(listed) == {each.name for each in vars(tasks).values() if hasattr(each, "delay")}


def test_operations_lists_every_setting():
    names = re.findall(r"^\| (`[A-Z_`, ]+`) \|", text_of(DOCS / "operations.md"), re.M)
    assert set(re.findall(r"\w+", " ".join(names))) == set(OPTION_NAMES)


def test_operations_lists_every_check():
    source = "".join(text_of(file) for file in (ROOT / "kt_plugin").rglob("checks.py"))
    listed = re.findall(r"^\| `kt_plugin\.([EW]\d{3})` \|", text_of(DOCS / "operations.md"), re.M)
    assert set(listed) == set(re.findall(r"\b[EW]\d{3}\b", source))


def test_the_architecture_page_names_every_file_with_plain_sql_and_only_files_that_exist():
    package, text = ROOT / "kt_plugin", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    plain = re.compile(r"sql\.(fetch|execute)|\.cursor\(\)|RawSQL")
    using = {str(path.relative_to(package)) for path in package.rglob("[!0]*.py") if plain.search(path.read_text())}
    assert set(re.findall(r"`([\w/]+\.py)`", text.partition("**Plain SQL**")[2].partition("\n## ")[0])) == using
    for name in re.findall(r"`([\w/]+(?:\.py|/))`", text):
        assert any((folder / name).exists() for folder in (package, package / "services", ROOT)), name
