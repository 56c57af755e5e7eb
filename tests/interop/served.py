"""`mlv serve` on a free port of loopback, and a web host there for it to read from."""

import json
import tempfile
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from tests.bench.lake import last_rows
from tests.interop.operations import PATIENCE_SECONDS, started

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def refusal(self):
        return self.status, self.json.get("errorCode")


class Server:
    def __init__(self, process, log_file, token):
        self.process, self.log_file = process, log_file
        self.printed = process.stdout.readline().strip()
        assert self.printed, log_file.read_text()
        address = urlsplit(self.printed)
        self.port, self.token = address.port, token or address.fragment.removeprefix("token=")

    @contextmanager
    def opened(self, method, path, body=None, headers=None):
        """A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        body = json.dumps(body) if isinstance(body, dict) else body
        body = body.encode() if isinstance(body, str) else body
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request(method, path, body, {name: text for name, text in headers.items() if text is not None})
            yield connection

    def call(self, method, path, body=None, headers=None):
        with self.opened(method, path, body, headers) as connection:
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def attempt(self, text, headers=None, **parameters):
        return self.call("POST", f"/api/sql?{urlencode(parameters)}", text, headers)

    def sql(self, *statements, headers=None, **parameters):
        answer = self.attempt(";\n".join(statements), headers, **parameters)
        assert answer.status == 200, answer.body
        return last_rows(answer.body)

    def request(self, request, file=None):
        """The response to one of the playground's requests."""
        path = "/api/request" if file is None else f"/api/request?{urlencode({'request': json.dumps(request)})}"
        answer = self.call("POST", path, request if file is None else file)
        assert answer.status == 200, answer.body
        return json.loads(answer.body.splitlines()[-1])["response"]

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)


@contextmanager
def serving(lake, *options):
    with (
        tempfile.NamedTemporaryFile() as log,
        started(lake, "serve", "--port", "0", *map(str, options), stderr=log) as process,
    ):
        yield Server(process, Path(log.name), lake.variables.get("MLV_TOKEN"))


class WebHost(ThreadingHTTPServer):
    """Has one small CSV file at every path. While it is shut, work that reads the file stays under way for free."""

    CONTENTS = b"id\n1\n"

    def __init__(self):
        super().__init__((LOOPBACK, 0), FileHandler)
        self.origin = f"http://{LOOPBACK}:{self.server_port}"
        self.table = f"csv.`{self.origin}/data.csv`"
        self.asked, self.redirects, self.gate = [], {}, threading.Event()
        self.gate.set()

    def shut(self):
        self.asked.clear()
        self.gate.clear()

    def handle_error(self, *_):
        """A client that was stopped has hung up."""


class FileHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        self.server.gate.wait(PATIENCE_SECONDS / 2)
        elsewhere = self.server.redirects.get(self.path)
        self.send_response(302 if elsewhere else 200)
        if elsewhere:
            self.send_header("Location", elsewhere)
        self.send_header("Content-Length", str(len(WebHost.CONTENTS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WebHost.CONTENTS)

    def log_message(self, *_):
        pass


@contextmanager
def web_host():
    with WebHost() as host:
        threading.Thread(target=host.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield host
        finally:
            host.gate.set()
            host.shutdown()
