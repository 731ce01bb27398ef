import os

from harnest.lib.offline import offline_model

from harnest.agent import Agent
from harnest.model import LiteLLMModel

root_agent = Agent(
    name="helpdesk",
    description="Answers a bicycle shop's customers about orders, refunds and repairs.",
    model=LiteLLMModel.from_openai_environment() if os.environ.get("OPENAI_MODEL") else offline_model,
)
