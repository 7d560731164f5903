import json
from urllib.parse import urlencode

import pytest
from django.core.cache import cache
from django.test import Client
from rest_framework.authtoken.models import Token

from kt_plugin import api

ROOT = "/kt/api/v1/"


class Caller:
    """A client with a token, as a host's other systems are. With no user, it is anonymous."""

    def __init__(self, user=None):
        self.user = user
        self.headers = {"Authorization": f"Token {Token.objects.get_or_create(user=user)[0].key}"} if user else {}
        self.client = Client(headers=self.headers)

    def send(self, method, path, body=None, **query):
        url = (path if path.startswith("http") else ROOT + path) + (f"?{urlencode(query, doseq=True)}" if query else "")
        text = body if isinstance(body, bytes) else "" if body is None else json.dumps(body)
        return self.client.generic(method.upper(), url, text, "application/json")

    def expect(self, status, method, path, body=None, /, **query):
        response = self.send(method, path, body, **query)
        assert response.status_code == status, response.content[:1000]
        return response.json() if response.content else None

    def get(self, path, **query):
        return self.expect(200, "get", path, **query)

    def post(self, path, body, status=201):
        return self.expect(status, "post", path, body)

    def patch(self, path, body, status=200):
        return self.expect(status, "patch", path, body)

    def rows(self, path, **query):
        """Those of every page."""
        page = self.get(path, **query)
        rows = page["results"]
        while page.get("next"):
            page = self.get(page["next"])
            rows += page["results"]
        return rows


def faults(error):
    return [(fault["index"], fault["field"]) for fault in error["errors"]]


@pytest.fixture(autouse=True)
def _fresh_rate_limits():
    cache.clear()


@pytest.fixture
def instructor(make_user):
    def make(name, course, *permissions):
        user = make_user(name, *permissions)
        api.add_instructor(course=course, user=user)
        return Caller(user)

    return make


@pytest.fixture
def teacher(instructor):
    """The instructor of the empty course "c"."""
    return instructor("teacher", "c")
