from django.urls import reverse

from kt_plugin import api
from tests.formats.files import upload


class Teacher:
    """Uses the pages of the course "c" as a browser would."""

    def __init__(self, client, user):
        self.client, self.course = client, api.create_course(course="c", curriculum="maths")
        api.add_instructor(course="c", user=user)
        client.force_login(user)

    def url(self, name, *args):
        return reverse(f"kt_pages:{name}", args=[self.course.pk, *args])

    def get(self, url):
        self.page = self.client.get(url, follow=True)
        return self.page.getvalue().decode()

    def post(self, url, data=None):
        self.page = self.client.post(url, data, follow=True)
        return self.page.getvalue().decode()

    def upload(self, content, name="log.csv", page="upload"):
        return self.post(self.url(page), {"file": upload(content, name)})

    def press(self, button="import", **changes):
        fields = [field for part in ("first", "more") for field in self.page.context[part]["visible_fields"]]
        fields += list(self.page.context["columns"])
        shown = {field.name: field.value() for field in fields if field.value()}
        job = self.page.context["upload"].job
        return self.post(self.page.request["PATH_INFO"], {**shown, "job": job, button: "", **changes})
