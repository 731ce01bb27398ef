"""A rule-based stand-in for a model, so that the example runs with no key."""

import json
import re

from harnest.testing import ModelRequest, ScriptedModel, call

NOTICE = "*I am a small offline stand-in. Set `OPENAI_MODEL` and `OPENAI_API_KEY` to use a real model.*"
HELP = "Try **Where is order A-1002?**, **Refund order A-1001** or **My brakes are broken**."
REPORTS = {
    "look_up_order": "Order {id} ({item}) is **{status}**.",
    "refund_order": "Order {id} is refunded: {total:.2f} is on its way back to you.",
    "open_ticket": "I have opened ticket {number}, and a mechanic will be in touch.",
}


def reply(request: ModelRequest):
    last = request.messages[-1]
    if last.answers:
        result = json.loads(last.text)
        report = (
            f"That did not work. {result['error']}."
            if "error" in result
            else REPORTS[last.answers.name].format(**result)
        )
        return f"{report}\n\n{NOTICE}"
    if order := re.search(r"\b[A-Z]-\d+", last.text, re.IGNORECASE):
        return call("refund_order" if "refund" in last.text.lower() else "look_up_order", order_id=order[0])
    if re.search(r"broken|repair|ticket", last.text, re.IGNORECASE):
        return call("open_ticket", summary=last.text)
    return f"{HELP}\n\n{NOTICE}"


offline_model = ScriptedModel(reply, name="offline")
