"""VLN-Copilot (Qiao et al., 2024): when to ask a language model, what to ask, and of whom."""
