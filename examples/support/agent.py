import os

from harnest.lib.offline import offline_model

from harnest.agent import Agent
from harnest.model import LiteLLMModel

root_agent = Agent(
    name="support",
    description="Supports a kettle maker's customers: advice, orders, and refunds that a manager approves.",
    model=LiteLLMModel.from_openai_environment() if os.environ.get("OPENAI_MODEL") else offline_model,
    memory=True,
)
