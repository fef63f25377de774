# The parameters of `vln-copilot demo`, applied over house.yaml.
# They have the copilot asked for guidance in order to show it, whether or not that helps.

copilot:
  ros__parameters:
    copilot: default

policy:
  ros__parameters:
    guidance: choice
    max_questions: 1
    copilot_timeout_s: 60           # A first question on a small CPU is slow
