"""Adaptation that changes a policy's scores, and not its weights."""
