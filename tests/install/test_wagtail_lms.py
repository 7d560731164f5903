import csv
import io
import json

import pytest

from tests.install.project import PASSWORD

pytestmark = pytest.mark.install

SETTINGS = """
INSTALLED_APPS += [
    "wagtail", "wagtail.admin", "wagtail.documents", "wagtail.images", "wagtail.search", "wagtail.snippets",
    "wagtail.users", "taggit", "wagtail_lms",
]
WAGTAIL_SITE_NAME = "School"
WAGTAILADMIN_BASE_URL = "http://localhost"
"""
URLS = """
from django.urls import include
urlpatterns += [path("cms/", include("wagtail.admin.urls")), path("lms/", include("wagtail_lms.urls"))]
"""
SCHOOL = f"""
from django.contrib.auth.models import User
from wagtail_lms.models import H5PActivity
from kt_plugin import api

api.add_instructor(course="h5p", user=User.objects.get())
User.objects.create_user("cleo", password={PASSWORD!r}, first_name="Cleo")
H5PActivity.objects.create(title="Halving")
"""


def statement(verb, question, **result):
    verb = {"id": f"http://adlnet.gov/expapi/verbs/{verb}", "display": {"en-US": verb}}
    return json.dumps({"verb": verb, "object": {"id": f"urn:h5p:1?subContentId={question}"}, "result": result})


def test_an_answer_posted_to_its_endpoint_shows_in_the_mastery_report(new_project, host):
    host.pip("install", "wagtail-lms")
    project = new_project("wheel")
    project.append("settings.py", SETTINGS)
    project.append("urls.py", URLS)
    project.add_teacher()
    project.follow("Set up")
    project.follow("wagtail-lms")
    project.python(SCHOOL)
    with project.served() as visitor:
        visitor.sign_in("/kt/sign-in/", "cleo", then="/kt/api/v1/")
        for each in [
            statement("interacted", "a"),
            statement("answered", "a", success=False),
            statement("answered", "b", success=True),
            statement("answered", "essay"),
            statement("completed", "quiz", success=True),
        ]:
            assert json.loads(visitor.open("/lms/h5p-xapi/1/", each, "application/json")) == {"status": "ok"}
        (own,) = json.loads(visitor.open("/kt/api/v1/mastery/?course=h5p"))["results"]
        assert (own["skill"], own["attempts"], own["right"]) == ("Halving", 2, 1)
        visitor.cookies.clear()
        visitor.sign_in("/kt/sign-in/")
        grid = visitor.page("/kt/courses/2/grid/").text
        assert all(word in grid for word in ("Cleo", "Halving"))
    (row,) = csv.DictReader(io.StringIO(project.sh("python manage.py kt_export mastery --course h5p").stdout))
    assert (row["skill"], row["attempts"]) == ("Halving", "2")
    assert "3 rows read; 0 added, 0 changed, 0 removed" in project.sh("python manage.py kt_backfill").stdout
