"""Models behind the model port: OpenAI-compatible servers directly, and the rest through LiteLLM."""
