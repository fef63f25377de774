# Teaches a trained policy to read the copilot's guidance. train_small_duet.yaml explains the settings.
#   vln-copilot train --recipe config/train_guidance.yaml --init default --guidance guidance.json

network: {guided_text: true}
copilot: {freeze: true, cached_share: 0.5}
held_out: [17DRP5sb8fy]
pretraining: {updates: 0}

updates: 150
fresh_episodes: 2
retained_episodes: 24
learning_rate: 0.002
weight_decay: 0
