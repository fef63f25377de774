# The recipe of the shipped `default` policy, which `vln-copilot train` follows when given none.
# Another recipe needs only the settings that differ. Episodes are counted for each rank.

network:                    # docs/concepts/network.md explains the additions to DUET
  reads: captions           # or features
  hidden: 64                # A multiple of 64, which is one attention head
  feedforward: 128
  text_layers: 1            # For captions, on top of the frozen sentence encoder
  panorama_layers: 0
  local_layers: 1
  global_layers: 2
  view_width: 512           # For features: the columns that are read
  box_width: null           # For features: null sends boxes through the views' projection
  grounding_head: true
  goal_head: true
  context: true             # Places know where they lie from the start, and on which storey
  words: 384                # Words matched between instruction and captions; 0 turns that off
  objects: 128              # Kinds of object that are guessed, beside rooms; 0 turns that off
  guided_text: false        # A second text encoder, for an instruction with guidance appended

sources:                    # How often each is drawn
  reverie: 0.6
  r2r: 0.07
  augmented: 0              # The file given with --augmented
  objects: 0.18             # These three are made by templates from the scans' annotations
  rooms: 0.12
  turns: 0.03

pretraining:                # On each scan's whole graph. Each update draws one task by weight
  updates: 1800
  episodes: 48
  learning_rate: 0.004
  actions: 1
  masked_words: 0
  masked_regions: 0

validation:                 # Keeps the checkpoint with the best SPL as best.pt
  every: 0                  # Updates; 0 never validates
  task: reverie
  split: val_unseen
  episodes: 1000            # 0 takes all
  memory: retained

copilot:                    # With --guidance, fine-tuning has the copilot in the loop
  threshold: 1.0            # Bits of confusion at which the network plans again, with guidance
  cached_share: 0.5         # Of episodes: they start where the file has guidance for them
  freeze: false             # true trains guided_text alone, so the unaided policy stays as it is

seed: 0
updates: 1000               # Of fine-tuning
fresh_episodes: 6           # In each update: each in its own building, with no map
retained_episodes: 32       # In each update: all in one building, with a remembered map
checkpoint_every: 100

maps: proportion            # A share of the true graph; or buffer, what earlier episodes saw
least_proportion: 0.1       # The share is drawn between these, more often near the most
most_proportion: 1.0
buffer_episodes: 50         # GR-DUET's alpha: a scan's buffer restarts after this many

optimizer: muon             # or adamw
learning_rate: 0.002        # The peak of fine-tuning
cosine_decay: true
warmup_share: 0.03
weight_decay: 0.2
gradient_norm: 5.0
mixed_precision: true       # bfloat16, on a GPU only
layer_dropout: 0
feature_dropout: 0          # Of the numbers in a panorama's features
text_dropout: 0.3           # Of the numbers in the instruction's frozen vectors
caption_dropout: 0.1        # Of a panorama's tokens
place_dropout: 0.6          # Of the numbers in each place's embedding on the map

max_steps: 15
teacher_weight: 0           # Of a further, teacher-forced walk of each episode
teacher_share: 0.3          # Of the sampled walk's moves; the others are the network's (DAgger)
retained_go_on_share: 0.35  # Of retained episodes that go on after each step
anywhere_share: 0.25        # Of REVERIE's episodes: they start within 25 m of a goal
near_share: 0.2             # Of those and of made requests: within 3 m
at_goal_share: 0.6          # Of made requests that start near: they start at a goal, to stay there
named_boxes_share: 0.2      # Of lessons: boxes show their annotated names
level_views_share: 0.2      # Of lessons: only the 12 level views
terse_share: 0.12           # Of lessons: those, worded as the fast captioner would
