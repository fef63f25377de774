"""The sections of `vln-copilot bench` that time real nodes, on a private graph on loopback."""
