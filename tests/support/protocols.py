"""An agent that speaks every protocol, and a model whose answers show what it was sent."""

import base64

from support.model_server import call
from support.served import Served, obedient, project

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
PNG_BASE64 = base64.b64encode(PNG).decode()
PNG_URL = f"data:image/png;base64,{PNG_BASE64}"
ALL_ON = {"a2a": True, "mcp": True, "openai": True}
KEYS = "ana:key-ana,ben:key-ben"


def observant(body):
    """`recall` lists what the user has said, and a message with files is answered with its parts."""
    last = body["messages"][-1]["content"]
    if isinstance(last, list):
        return " + ".join(
            "the png"
            if part == {"type": "image_url", "image_url": {"url": PNG_URL}}
            else part.get("text", part["type"])
            for part in last
        )
    if last == "recall":
        return " / ".join(
            str(message["content"]) for message in body["messages"][:-1] if message["role"] == "user"
        )
    if last == "locate twice":
        return [call("locate", precision="rough"), call("locate", precision="fine")]
    return obedient(body)


def served(folder, framework, model, files=None, settings=ALL_ON):
    """`.http` calls as ana."""
    server = Served(project(folder, framework, files), model, settings, HARNEST_API_KEYS=KEYS)
    server.http.headers["Authorization"] = "Bearer key-ana"
    return server
