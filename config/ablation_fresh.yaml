# Trains as DUET does, each episode with no map. Its twin is ablation_retained.yaml.

pretraining: {updates: 0}
updates: 500
learning_rate: 0.004
fresh_episodes: 12
retained_episodes: 0
