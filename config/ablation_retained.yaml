# Trains as GR-DUET does, with a graph for each scan. Compare it with ablation_fresh.yaml.

pretraining: {updates: 0}
updates: 500
learning_rate: 0.004
fresh_episodes: 0
retained_episodes: 12
maps: buffer
retained_go_on_share: 1

# The same in both ablations.
weight_decay: 0.1
feature_dropout: 0
text_dropout: 0.2
caption_dropout: 0.2
place_dropout: 0
anywhere_share: 0.18
near_share: 0.25
