# GR-DUET on R2R and PREVALENT, with a graph for each scan that restarts after 50 episodes.
#   vln-copilot train --recipe config/train_gr_duet.yaml --init bert --view-features FILE \
#     --augmented prevalent_aug.json --out DIR
# For its "proportion" ablation, set maps: proportion, and set both least_proportion and
# most_proportion to alpha.
# docs/guides/training.md says which values are the papers' and where this trainer departs from them.

network:
  reads: features
  hidden: 768
  feedforward: 3072
  text_layers: 9
  panorama_layers: 2
  local_layers: 4
  global_layers: 4
  view_width: 512   # CLIP ViT-B/16, with class scores after it for masked regions
  grounding_head: false
  goal_head: false
  context: false
  words: 0
  objects: 0
sources: {r2r: 1, augmented: 1, reverie: 0, objects: 0, rooms: 0, turns: 0}
pretraining:
  {updates: 100000, episodes: 16, learning_rate: 5.0e-5, actions: 1, masked_words: 1, masked_regions: 1}
validation: {every: 1000, task: r2r, episodes: 0, memory: retained}

updates: 100000
fresh_episodes: 0
retained_episodes: 8
maps: buffer
buffer_episodes: 50
checkpoint_every: 1000

optimizer: adamw
learning_rate: 1.0e-5
cosine_decay: false
warmup_share: 0.01
weight_decay: 0.01
gradient_norm: 40
layer_dropout: 0.1
feature_dropout: 0.4
caption_dropout: 0
place_dropout: 0

teacher_weight: 0.2
teacher_share: 0
retained_go_on_share: 1
anywhere_share: 0
near_share: 0
named_boxes_share: 0
level_views_share: 0
terse_share: 0
