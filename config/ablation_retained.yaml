# Trains as GR-DUET does, with a graph for each scan. Its twin is ablation_fresh.yaml.

pretraining: {updates: 0}
updates: 500
learning_rate: 0.004
fresh_episodes: 0
retained_episodes: 12
maps: buffer
retained_go_on_share: 1
