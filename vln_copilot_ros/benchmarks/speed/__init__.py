"""How long things take: `vln-copilot bench`."""
