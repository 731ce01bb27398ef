"""A stand-in for Ollama that treats a long prompt as versions 0.13.5 and 0.24.0 were seen to.

It drops the oldest messages, then cuts what is left, and answers with 200. Only its own API heeds
`truncate: false`. A model is listed in /api/ps only once a call has loaded it.
"""

import json
from http.server import BaseHTTPRequestHandler

from support.loopback import LoopbackServer

CONTEXT = 2048


def tokens(messages):
    """Three bytes to a token, which is more tokens than Harnest estimates."""
    return sum(5 + len(message.get("content") or "") // 3 for message in messages)


class Ollama(LoopbackServer):
    def __init__(self, fingerprint="fp_ollama", has_own_api=True):
        super().__init__(_Handler)
        self.fingerprint = fingerprint
        self.has_own_api = has_own_api
        self.is_loaded = False
        self.paths = []
        self.answered = []
        """Each request that was answered, and whether it was cut."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        if self.path != "/api/ps" or not self.server.has_own_api:
            return self.send(404, "404 page not found")
        loaded = [{"name": "other:latest", "context_length": 99}]
        loaded += [{"name": "smol:latest", "context_length": CONTEXT}] * self.server.is_loaded
        return self.send(200, {"models": loaded})

    def do_POST(self):
        self.server.paths.append(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_own = self.path == "/api/chat" and self.server.has_own_api
        if not (is_own or self.path == "/v1/chat/completions"):
            return self.send(404, "404 page not found")
        calls = [call["function"] for message in body["messages"] for call in message.get("tool_calls", ())]
        if not all(isinstance(call["arguments"], dict if is_own else str) for call in calls):
            return self.send(400, {"error": "json: cannot unmarshal the arguments"})
        self.server.is_loaded = True
        size = tokens(body["messages"])
        if size > CONTEXT and is_own and body.get("truncate") is False:
            return self.send(400, {"error": "the input length exceeds the context length"})
        self.server.answered.append((body, size > CONTEXT))
        text = "They talked." if "<record>" in body["messages"][-1]["content"] else "Noted."
        message = {"role": "assistant", "content": "Cut." if size > CONTEXT else text}
        read = CONTEXT - 200 if size > CONTEXT else size
        if is_own:
            counts = {"prompt_eval_count": read, "eval_count": 2}
            return self.send(200, {"model": "smol", "message": message, "done": True, **counts})
        reply = {
            "model": "smol",
            "system_fingerprint": self.server.fingerprint,
            "choices": [{"index": 0, "delta" if body.get("stream") else "message": message}],
            "usage": {"prompt_tokens": read, "completion_tokens": 2, "total_tokens": read + 2},
        }
        if body.get("stream"):
            return self.send(200, f"data: {_compact(reply)}\n\ndata: [DONE]\n\n", "text/event-stream")
        return self.send(200, reply)

    def send(self, status, content, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write((content if isinstance(content, str) else _compact(content) + "\n").encode())

    def log_message(self, *_):
        pass


def _compact(value):
    return json.dumps(value, separators=(",", ":"))
