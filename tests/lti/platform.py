"""A platform on this machine. Open edX's own LTI code makes its launches, keys and tokens, and checks ours.

Its roster and gradebook are stand-ins, since Open edX's need the rest of Open edX.
"""

import json
import threading
from functools import cache
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from lti_consumer.data import Lti1p3LaunchData
from lti_consumer.lti_1p3.consumer import LtiAdvantageConsumer

from kt_plugin.lti import claims


@cache
def private_key(name):
    return rsa.generate_private_key(65537, 2048)


def pem(name):
    plain = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return private_key(name).private_bytes(*plain).decode()


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def learner(subject, name=None, **more):
    return {"user_id": subject, "roles": ["Learner"], **({"name": name} if name else {}), **more}


def teacher(subject="t", **more):
    return {"user_id": subject, "roles": [f"{claims.COURSE_ROLE}Instructor"], **more}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        platform, path = self.server.platform, urlsplit(self.path).path
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        platform.asked.append(self.path)
        answer = platform.faults.get(self.path) or getattr(platform, "serve_" + path.split("/")[1], None)
        status, body, headers = answer(self) if answer else (204, "", {})
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())
        except OSError:  # The tool has stopped waiting.
            pass

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class Platform:
    def __init__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.platform, self.url = self, f"http://127.0.0.1:{self.server.server_port}"
        self.tool, self.closing = "http://testserver/kt/lti/", threading.Event()
        self.members, self.page_size, self.columns, self.scores = [teacher()], 100, [], []
        self.asked, self.faults, self.visitor = [], {}, {}
        self.services = LtiAdvantageConsumer(self.url, "", "", "tool", "1", None, None, [])
        self.use_key("platform")
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.server.shutdown()
        self.server.server_close()

    def use_key(self, name):
        self.key_name, self.services.key_handler = name, _key_handler(name)

    def trust(self, tool_key):
        self.services.tool_jwt.public_key = jwt.PyJWK(tool_key)

    def consumer(self, subject="t", role="staff", context="7", name=None, email=None):
        launch_url = f"{self.tool}launch/"
        consumer = LtiAdvantageConsumer(
            self.url, f"{self.tool}login/", launch_url, "tool", "1", None, None, [launch_url]
        )
        consumer.key_handler = self.services.key_handler
        consumer.set_user_data(subject, role, name, email)
        consumer.set_resource_link_claim("link")
        consumer.set_context_claim(context, context_title=f"Maths {context}")
        consumer.enable_nrps(f"{self.url}/roster/{context}")
        consumer.enable_ags(f"{self.url}/columns?type=1", allow_programmatic_grade_interaction=True)
        return consumer

    def login_url(self, **who):
        return self.consumer(**who).prepare_preflight_url(Lti1p3LaunchData("someone", "staff", "config", "link"))

    def launch_form(self, asked, **who):
        return self.consumer(**who).generate_launch_request(asked)

    def altered(self, form, changes, key=None, **headers):
        """The same launch with other claims. None takes one out."""
        message = jwt.decode(form["id_token"], options={"verify_signature": False}) | changes
        message = {name: value for name, value in message.items() if value is not None}
        headers = {"kid": self.key_name} | headers
        return form | {"id_token": jwt.encode(message, private_key(key or self.key_name), "RS256", headers)}

    def hang(self, request):
        self.closing.wait(10)
        return 200, "", {}

    def serve_course(self, request):
        return 200, f'<a href="{escape(self.login_url(**self.visitor))}">Progress</a>', {"Content-Type": "text/html"}

    def serve_auth(self, request):
        asked = query_of(request.path)
        fields = "".join(
            f'<input name="{name}" value="{value}">' for name, value in self.launch_form(asked, **self.visitor).items()
        )
        page = f'<form method="post" action="{asked["redirect_uri"]}">{fields}</form>'
        return 200, f"{page}<script>document.forms[0].submit()</script>", {"Content-Type": "text/html"}

    def serve_keys(self, request):
        return 200, self.services.get_public_keyset(), {}

    def serve_token(self, request):
        return 200, self.services.access_token(dict(parse_qsl(request.body))), {}

    def _require(self, request, scope):
        assert self.services.check_token(request.headers["Authorization"].removeprefix("Bearer "), [scope])

    def serve_roster(self, request):
        self._require(request, claims.ROSTER_SCOPE)
        path, start = urlsplit(request.path).path, int(query_of(request.path).get("from", 0))
        end = start + self.page_size
        more = {"Link": f'<{self.url}{path}?from={end}>; rel="next"'} if end < len(self.members) else {}
        return 200, {"context": {"id": path.split("/")[2]}, "members": self.members[start:end]}, more

    def serve_columns(self, request):
        if "/scores" in request.path:
            self._require(request, claims.SCORE_SCOPE)
            self.scores.append(json.loads(request.body))
            return 204, "", {}
        self._require(request, claims.COLUMN_SCOPE)
        if request.command == "GET":
            return 200, self.columns, {}
        self.columns.append(json.loads(request.body) | {"id": f"{self.url}/columns/{len(self.asked)}?type=1"})
        return 201, self.columns[-1], {}


@cache
def _key_handler(name):
    return LtiAdvantageConsumer("", "", "", "", "", pem(name), name, []).key_handler
