# The recipe of the shipped `default` policy, which `vln-copilot train` follows when given none.
# It lists what differs from train_small_duet.yaml, which explains every setting.

network:
  routes: true
  head_width: 32
  text_layers: 0
  local_layers: 0
  words: 512

sources:
  reverie: 0.41
  r2r: 0.23
  directions: 0.15
  errands: 0.1
  rooms: 0.06
  objects: 0.04
  turns: 0.01

held_out: [17DRP5sb8fy]     # The one building whose real photographs the tests use

pretraining:
  updates: 3600
  episodes: 96
  learning_rate: 0.006

updates: 0                  # Pretraining already plays whole searches
checkpoint_every: 250

weight_decay: 0.15
feature_dropout: 0.25
text_dropout: 0.15
place_dropout: 0.5

anywhere_share: 0.2
near_share: 0.15
moved_share: 0.7
second_captions_share: 0.2
named_boxes_share: 0.1
level_views_share: 0.15
terse_share: 0.1
