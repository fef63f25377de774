"""VLN-Copilot (Qiao et al., 2024): a language model guides the policy when it is confused."""
