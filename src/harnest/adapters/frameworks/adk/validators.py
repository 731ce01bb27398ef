"""Builds the validators of the models that every ADK turn uses."""

from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.llm_agent import LlmAgent
from google.adk.agents.run_config import RunConfig
from google.adk.apps.app import App
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.sessions.session import Session
from google.genai import types

_PARTS_FIRST = (
    types.HttpOptions,
    types.SpeechConfig,
    types.FunctionCall,
    types.FunctionResponse,
    types.Part,
    types.Content,
    types.GroundingMetadata,
    types.GenerateContentConfig,
    types.AudioTranscriptionConfig,
    types.LiveConnectConfig,
    EventActions,
    LlmResponse,
    Event,
    Session,
    RunConfig,
    LlmRequest,
    LlmAgent,
    App,
    InvocationContext,
)


def build_validators() -> None:
    """Left to their first use, each model would build the schemas of all its parts again."""
    for model in _PARTS_FIRST:
        model.model_rebuild(raise_errors=False)
