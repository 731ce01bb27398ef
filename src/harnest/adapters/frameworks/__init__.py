"""Translations of an application into ADK and LangGraph objects."""
