"""The vln-copilot command."""
