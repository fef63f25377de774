# A small DUET that reads captions. These are the settings' defaults, so another recipe, such as
# the shipped policy's train_default.yaml, needs only those that differ.
# Episodes are counted for each rank.

network:                    # docs/concepts/network.md explains the additions to DUET
  reads: captions           # or features
  hidden: 64                # A multiple of head_width
  feedforward: 128
  text_layers: 1            # For captions, on top of the frozen sentence encoder
  panorama_layers: 0
  local_layers: 1
  global_layers: 2
  view_width: 512           # For features: the columns that are read
  box_width: null           # For features: null sends boxes through the views' projection
  grounding_head: true      # Picks the target among the boxes, for REVERIE
  goal_head: true           # Predicts whether a stop at each place is a success
  context: true             # Give each place its position from the start, and its floor
  words: 384                # Words matched between instruction and captions; 0 turns that off
  objects: 128              # Object classes of the semantic heads; 0 leaves those heads out
  guided_text: false        # A second text encoder, for an instruction with guidance appended
  head_width: 64            # Of one attention head
  routes: false             # Plan with global_layers layers over routes, in place of DUET's scales

sources:                    # The relative weights with which episodes are drawn
  reverie: 0.6
  r2r: 0.07
  augmented: 0              # The file given with --augmented
  objects: 0.18             # The rest are made by templates from the scans' annotations
  rooms: 0.12
  turns: 0.03
  directions: 0             # Turn by turn, for routes of 1 to 10 edges
  errands: 0                # Like REVERIE's, with a caption as the room's description

held_out: []                # Training scans to leave out

pretraining:                # On each scan's whole graph. Each update draws one task by weight
  updates: 1800
  episodes: 48
  learning_rate: 0.004
  actions: 1
  masked_words: 0
  masked_regions: 0

routes:                     # Pretraining of a network with routes
  buildings: 3              # Among which an update's episodes are divided
  places: 36                # Kept of each episode's tree of routes
  fresh_share: 0.5          # Fraction of episodes that start with no map
  mirrored_share: 0.5       # Fraction of batches with left and right swapped, in map and words
  detour_share: 0.3         # Fraction of episodes whose routes take more or fewer places
  sparse_views_share: 0.25  # Fraction of batches in which places lack up to 3/4 of their headings
  guided_share: 0.08        # Fraction with stand-in guidance, written from the annotations
  guidance_errors: 0.35     # Fraction of that guidance which describes a random place
  position_noise_m: 0.1
  view_dropout: 0.2         # Of a panorama's views, on average
  word_dropout: 0.1         # Of the words of an instruction that has over eight

validation:                 # Keeps the checkpoint with the best SPL as best.pt
  every: 0                  # Updates between validations; 0 never validates
  task: reverie
  split: val_unseen
  episodes: 1000            # 0 takes all
  memory: retained

copilot:                    # With --guidance, fine-tuning has the copilot in the loop
  threshold: 1.0            # Bits of confusion at which the network plans again, with guidance
  cached_share: 0.5         # Fraction of episodes that start where the file has guidance for them
  freeze: false             # true trains guided_text alone, so the unaided policy stays as it is

seed: 0
updates: 1000               # Fine-tuning updates, which follow pretraining
fresh_episodes: 6           # In each update: each in its own building, with no map
retained_episodes: 32       # In each update: all in one building, with a remembered map
checkpoint_every: 100

maps: proportion            # Remember a fraction of the true graph; or buffer: what episodes saw
least_proportion: 0.1       # That fraction is drawn between these two, more often near the upper
most_proportion: 1.0
buffer_episodes: 50         # GR-DUET's alpha: a scan's buffer restarts after this many

optimizer: muon             # or adamw
learning_rate: 0.002        # The peak rate of fine-tuning
cosine_decay: true
warmup_share: 0.03          # Fraction of each stage's updates over which the rate rises
weight_decay: 0.2
gradient_norm: 5.0
mixed_precision: true       # bfloat16, on a GPU only
layer_dropout: 0
feature_dropout: 0          # Of the numbers in a panorama's features
text_dropout: 0.3           # Of the numbers in the instruction's frozen vectors
caption_dropout: 0.1        # Of a panorama's tokens
place_dropout: 0.6          # Of the numbers in each place's embedding on the map

max_steps: 15
teacher_weight: 0           # Weight of a second, teacher-forced rollout of each episode
teacher_share: 0.3          # Fraction of the sampled rollout's moves that the teacher makes (DAgger)
retained_go_on_share: 0.35  # Fraction of retained episodes that continue after each step
anywhere_share: 0.25        # Fraction of REVERIE's episodes that start within 25 m of a goal
near_share: 0.2             # Fraction of REVERIE, room and object episodes that start within 3 m
moved_share: 0              # Fraction of REVERIE's others that start elsewhere, as many edges away
at_goal_share: 0.6          # Fraction of those near room and object episodes that start at a goal
named_boxes_share: 0.2      # Fraction of batches whose boxes show their annotated names
level_views_share: 0.2      # Fraction of batches with only the 12 level views
terse_share: 0.12           # Fraction with 12 views, and captions as short as the fast captioner's
second_captions_share: 0    # Fraction with the captions of --second-captions, if that is given
