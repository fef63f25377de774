# The parameters of `vln-copilot demo`, applied over house.yaml.

copilot:
  ros__parameters:
    copilot: builtin                # It downloads nothing. `--copilot default` knows more

policy:
  ros__parameters:
    copilot_timeout_s: 60           # A language model's first question on a small CPU is slow
