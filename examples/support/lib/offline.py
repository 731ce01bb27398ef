"""A scripted stand-in for a model, so that the example runs with no key."""

import json
import re

from harnest.testing import ModelRequest, ScriptedModel, call

LABEL = "(Scripted stand-in. Set OPENAI_MODEL for a real model.)"


def reply(request: ModelRequest):
    last = request.messages[-1]
    if last.role == "user":
        return first_step(last.text.rpartition("</memories>\n\n")[2], has_photo=bool(last.attachments))
    match json.loads(last.text) if last.answers.name != "remember" else None:
        case {"passages": [best, *_]}:
            is_known = any('"key": "water"' in message.text for message in request.messages)
            answer = " ".join(best["text"].split())
            answer += " You told me that your water is hard." if is_known else ""
        case {"passages": []}:
            answer = "The handbook does not say."
        case {"orders": orders}:
            answer = f"Your orders: {', '.join(orders) or 'none'}."
        case {"euros": euros}:
            answer = f"{euros} euros are on their way back to you, and here is the credit note."
        case {"error": error}:
            answer = f"That did not work. {error}"
        case _:
            answer = "I will remember that."
    return f"{answer} {LABEL}"


def first_step(message: str, *, has_photo: bool):
    if order := re.search(r"(?i)refund.*\b(K-\d+)", message):
        if not has_photo:
            return f"Please send a photo of the damage. {LABEL}"
        return call("refund", order_id=order[1], reason="The photo shows damage.")
    if "orders" in message:
        return call("list_orders")
    if "hard water" in message:
        return call("remember", key="water", content=message)
    return call("search_knowledge", query=message)


offline_model = ScriptedModel(reply)
