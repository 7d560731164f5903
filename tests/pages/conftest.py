import pytest

from kt_plugin.models import Course
from kt_plugin.services.courses import ensure_course
from tests.pages.browsing import body, table, words


class Teacher:
    """A signed-in instructor of course "c". Paths are relative to that course."""

    def __init__(self, client, user):
        self.client, self.user, self.course = client, user, ensure_course("c")
        self.course.instructors.add(user)
        client.force_login(user)

    def url(self, path):
        return path if path.startswith("/") else f"/kt/courses/{self.course.pk}/{path}"

    def html(self, path=""):
        response = self.client.get(self.url(path))
        assert response.status_code == 200
        return body(response)

    def reads(self, path=""):
        return words(self.html(path))

    def downloads(self, path):
        return table(self.client.get(self.url(path)))

    def posts(self, path, **data):
        """What the page that follows says."""
        response = self.client.post(self.url(path), data, follow=True)
        assert response.status_code == 200
        self.course = Course.objects.get(pk=self.course.pk)
        return words(body(response))

    def student(self, key):
        return self.course.students.get(key=key)


@pytest.fixture
def teacher(client, make_user):
    return Teacher(client, make_user("teacher", "add_course"))
