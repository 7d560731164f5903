"""A new Django project outside the checkout, and a browser of sorts to visit it with."""

import http.cookiejar
import os
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager

from bs4 import BeautifulSoup

from tests.install import guide

PASSWORD = "only for this test"
# These would lead back to the checkout, or to a cache of compiled code that a new host lacks.
INHERITED = ("DJANGO_", "PYTHON", "NUMBA_", "XDG_CACHE_HOME", "DATABASE_URL", "CELERY_", "VIRTUAL_ENV")


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(INHERITED)}


def call(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


class Project:
    def __init__(self, folder, venv):
        self.folder = folder
        self.environment = clean_environment() | {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"}
        self.prefix = []
        self.sh("django-admin startproject mysite .")

    def sh(self, script):
        return call([*self.prefix, "bash", "-ec", script], cwd=self.folder, env=self.environment)

    def python(self, script):
        """Run it in the project. Nothing may be logged."""
        (self.folder / "script.py").write_text(script)
        done = self.sh("""python manage.py shell -v0 -c 'import script'""")
        assert done.stderr == ""
        return done.stdout

    def append(self, name, text):
        path = self.folder / (name if "/" in name else f"mysite/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(f"\n{text}\n")

    def follow(self, section):
        """Do what the guide's section says. A Python snippet starts with the name of its file."""
        for language, text in guide.snippets(section):
            if language == "python":
                self.append(text.partition("\n")[0].removeprefix("# "), text)
            elif language == "csv":
                (self.folder / "answers.csv").write_text(text)
            else:
                assert "Traceback" not in self.sh(text).stderr

    def add_teacher(self, **fields):
        self.sh("python manage.py migrate")
        user = f"get_user_model().objects.create_user('teacher', password={PASSWORD!r}, **{fields!r})"
        self.python(f"from django.contrib.auth import get_user_model\n{user}")

    @contextmanager
    def served(self):
        port = free_port()
        command = [*self.prefix, "python", "manage.py", "runserver", "--noreload", f"127.0.0.1:{port}"]
        with running(command, port, self.folder / "server.log", cwd=self.folder, env=self.environment) as visitor:
            yield visitor


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(command, port, log, **options):
    with log.open("w") as output:
        server = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        deadline = time.monotonic() + 900
        while not _is_listening(port):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.3)
        yield Visitor(f"http://127.0.0.1:{port}")
    finally:
        server.terminate()
        server.wait()
    assert "Traceback" not in log.read_text()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Visitor:
    """Keeps cookies, and raises on any status but success."""

    def __init__(self, address):
        self.address = address
        self.cookies = http.cookiejar.CookieJar()
        handlers = urllib.request.HTTPCookieProcessor(self.cookies), urllib.request.ProxyHandler({})
        self.opener = urllib.request.build_opener(*handlers)

    def open(self, path, body=None, content_type="application/x-www-form-urlencoded"):
        token = next((cookie.value for cookie in self.cookies if cookie.name == "csrftoken"), "")
        headers = {"X-CSRFToken": token, "Content-Type": content_type} if body else {}
        with self.opener.open(urllib.request.Request(self.address + path, body and body.encode(), headers)) as response:
            return response.read().decode()

    def sign_in(self, path, username="teacher", password=PASSWORD, then="/kt/"):
        self.open(path)
        self.open(f"{path}?next={then}", urllib.parse.urlencode({"username": username, "password": password}))

    def page(self, path):
        """The page, after fetching the static files that it names."""
        page = BeautifulSoup(self.open(path), "html.parser")
        files = [tag.get("href") or tag["src"] for tag in page.select("link[rel=stylesheet], script[src], img[src]")]
        assert files
        assert all(self.open(file) for file in files)
        return page
