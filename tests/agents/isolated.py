"""Run an agent beside a fake model API, in a network namespace that has only loopback.

    unshare -rn python isolated.py PORT REQUESTS STEPS COMMAND...

STEPS is a JSON list of what the model does in turn: a text to say, or a tool's name and input. The
last step is a text, which answers every other request too. Each request's body is added to
REQUESTS as a line.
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
STEPS = json.loads(sys.argv[3])


def new_id(prefix):
    return f"{prefix}_{os.urandom(8).hex()}"


def anthropic(step):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant"}
    message |= {"model": "fake", "content": [], "usage": usage}
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    reason = "end_turn" if isinstance(step, str) else "tool_use"
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(step):
    if isinstance(step, str):
        item = {"id": new_id("msg"), "type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": step}]
    else:
        item = {"type": "function_call", "call_id": new_id("call"), "name": step[0]}
        item["arguments"] = json.dumps(step[1])
    return [
        {"type": "response.created", "response": {"id": "resp_1"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "resp_1"}},
    ]


def chat(step):
    if isinstance(step, str):
        delta, reason = {"content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    return [
        {"id": "1", "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
        {"id": "1", "choices": [{"index": 0, "delta": {}, "finish_reason": reason}]},
    ]


def gemini(step):
    is_text = isinstance(step, str)
    part = {"text": step} if is_text else {"functionCall": {"name": step[0], "args": step[1]}}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


_ROUTES = {"/v1/messages": anthropic, "/v1/responses": responses, "/v1/chat/completions": chat}
_ROUTES["/v1beta/models/fake:streamGenerateContent"] = gemini


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not (events := _ROUTES.get(self.path.partition("?")[0])):
            self.send_error(404)
            return
        with Path(sys.argv[2]).open("a") as log:
            log.write(json.dumps(request := json.loads(body)) + "\n")
        # A request that offers no tools only asks for the session's title.
        step = STEPS.pop(0) if request.get("tools") and len(STEPS) > 1 else STEPS[-1]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(step):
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
