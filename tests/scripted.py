"""A loopback HTTP server that answers as a test tells it: a vendor's API, or a faulty network."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

# Answers that never come: the connection is closed at once, or held open.
DROP, STALL = object(), object()


class Seen(NamedTuple):
    path: str
    headers: object
    body: object


class Answer(NamedTuple):
    """`body` is bytes, or a value to send as JSON."""

    body: object
    status: int = 200
    headers: tuple = ()


class Scripted:
    """It gives the answers of `script` in order, and the last one for ever.

    Each is an Answer, a body, DROP, STALL, or a function from the request to one of those.
    """

    def __init__(self, *script):
        self.script, self.seen = list(script), []
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.scripted = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, request):
        self.seen.append(request)
        answer = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        answer = answer(request) if callable(answer) else answer
        if answer is STALL:
            self._closing.wait()
        if answer is STALL or answer is DROP:
            return None
        return answer if isinstance(answer, Answer) else Answer(answer)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Seen(self.path, self.headers, json.loads(sent) if sent else None)
        if (answer := self.server.scripted._answer(request)) is None:
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in (headers | dict(answer.headers)).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *arguments):
        """Keep requests out of the tests' output."""


def chat_completion(content=None, **message):
    """A reply of OpenAI's chat API."""
    choice = {
        "index": 0,
        "finish_reason": "stop",
        "message": {"role": "assistant", "content": content, **message},
    }
    return {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice]}


def claude_message(*blocks, stop_reason="end_turn"):
    """A reply of Anthropic's messages API."""
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": list(blocks),
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
