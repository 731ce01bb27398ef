import os

from harnest.agent import Agent
from harnest.model import LiteLLMModel
from harnest.testing import ScriptedModel, call

_offline = ScriptedModel(
    call("convert", miles=26.2),
    call("read_audit_trail"),
    lambda request: f"I am an offline stand-in, and this is the audit trail: {request.messages[-1].text}",
    repeat=True,
)

root_agent = Agent(
    name="audited",
    description="Converts distances. An extension records every tool that it calls.",
    model=LiteLLMModel.from_openai_environment() if os.environ.get("OPENAI_MODEL") else _offline,
)
