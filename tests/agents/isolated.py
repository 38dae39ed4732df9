"""Run an agent beside a fake model API, in a network namespace that has only loopback.

    unshare -rn python isolated.py PORT REQUESTS ANSWER COMMAND...

The model says ANSWER to everything, and each request's body is added to REQUESTS as a line.
"""

import fcntl
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_SET_FLAGS, _UP = 0x8914, 1


def anthropic(text):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{os.urandom(8).hex()}", "type": "message", "role": "assistant"}
    message |= {"model": "fake", "content": [], "usage": usage}
    delta = {"type": "text_delta", "text": text}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(text):
    item = {"id": f"msg_{os.urandom(8).hex()}", "type": "message", "role": "assistant"}
    item["content"] = [{"type": "output_text", "text": text}]
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def chat(text):
    return [
        {"id": "1", "choices": [{"index": 0, "delta": {"role": "assistant", "content": text}}]},
        {"id": "1", "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
    ]


_ROUTES = {"/v1/messages": anthropic, "/v1/responses": responses, "/v1/chat/completions": chat}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not (events := _ROUTES.get(self.path.partition("?")[0])):
            self.send_error(404)
            return
        with Path(sys.argv[2]).open("a") as log:
            log.write(json.dumps(json.loads(body)) + "\n")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(sys.argv[3]):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def main():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this is not a new namespace"
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    agent = subprocess.Popen(sys.argv[4:], stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        return agent.wait(150)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(agent.pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(main())
