"""An OpenAI-compatible server on loopback that says what a test tells it to."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What each endless answer sends first, and what it then repeats until the client hangs up.
ENDLESS = {
    "hang": (b"", b""),
    "trickle": (b"", b"H"),
    "trickle body": (b"HTTP/1.0 200 OK\r\n\r\n", b" "),
    "flood": (b"HTTP/1.0 200 OK\r\n\r\n", b" " * 2**19),
}


def completion(text, first_tokens=None):
    choice = {"message": {"content": text}}
    if first_tokens:
        top = [{"token": token, "logprob": value} for token, value in first_tokens.items()]
        choice["logprobs"] = {"content": [{"top_logprobs": top}]}
    return 200, {"choices": [choice]}


def sensible(body):
    """Whatever is asked, the answer is the bathroom."""
    if body.get("logprobs"):
        return completion("Sure", {"Sure": -0.1, " Dest": -2.0, "location": -3.0})
    task = body["messages"][0]["content"]
    if "Describe" in task:
        return completion("a bathroom with a toilet")
    return completion("bathroom" if "Name the kind" in task else "go to the bathroom")


class FakeServer(ThreadingHTTPServer):
    """Answers each POST with what `answer(body)` returns.

    That is a status, a content and perhaps headers; or one of the endless answers in `ENDLESS`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answer, self.models = sensible, ["scripted"]
        self.requests, self.headers, self.closing = [], [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body | {"path": self.path})
        self.server.headers.append(self.headers)
        answer = self.server.answer(body)
        with suppress(OSError):
            if not isinstance(answer, str):
                return self._send(*answer)
            first, repeated = ENDLESS[answer]
            self.wfile.write(first)
            while not self.server.closing.wait(0.05):
                self.wfile.write(repeated)

    def _send(self, status, content, headers=()):
        data = content
        if not isinstance(content, bytes):
            data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
