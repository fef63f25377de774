# Trains as DUET does, each episode with no map. Compare it with ablation_retained.yaml.

pretraining: {updates: 0}
updates: 500
learning_rate: 0.004
fresh_episodes: 12
retained_episodes: 0

# The same in both ablations.
weight_decay: 0.1
feature_dropout: 0
text_dropout: 0.2
caption_dropout: 0.2
place_dropout: 0
anywhere_share: 0.18
near_share: 0.25
