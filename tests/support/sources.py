"""Authored files that several suites use."""

from textwrap import dedent

IMPORTS = """\
import asyncio, dataclasses, threading, time
from pydantic import BaseModel
from harnest import context, lifecycle
from harnest.agent import Agent, client_tool, tool
from harnest.agent.approval import request_human_approval, require_human_approval
from harnest.graph import START, Edge, Event, Graph, Join
from harnest.model import LiteLLMModel
from support.projects import NOTES

MODEL = LiteLLMModel.from_openai_environment()
"""


def source(text):
    return IMPORTS + dedent(text)


ADD = {
    "tools/add.py": source('''
        @tool
        def add(a: int, b: int = 1) -> int:
            """Add two numbers."""
            NOTES.append(f"add {a} {b}")
            return a + b
    ''')
}

REFUND = {
    "tools/refund.py": source('''
        @tool
        @require_human_approval(message="Refund {amount} for {order}?")
        def refund(order: str, amount: float = 5) -> str:
            """Refund an order."""
            NOTES.append(f"refund {order} {amount}")
            return "refunded"
    ''')
}
