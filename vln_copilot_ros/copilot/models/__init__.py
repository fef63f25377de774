"""Language models that run in this process, or behind an OpenAI-compatible server."""
