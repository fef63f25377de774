"""The logit with which the rules around a policy strike out a choice."""

NEVER = -1e6  # Any other choice beats it.
