"""Harnest turns a folder into a Google ADK or LangGraph agent.

The root exposes only modules: `from harnest import context, lifecycle`.
"""
