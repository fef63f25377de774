# The recipe of the shipped `default` policy, which `vln-copilot train` follows when given none.
# Another recipe needs only the settings that differ. docs/policies.md explains the additions.

network:
  hidden: 64                # A multiple of 64, which is one attention head
  feedforward: 128
  text_layers: 1            # On top of the frozen sentence encoder
  panorama_layers: 0
  local_layers: 1
  global_layers: 2
  words: 384                # Words matched between instruction and captions; 0 turns that off
  goal_head: true

seed: 0
updates: 1400
fresh_episodes: 6           # In each update: each in its own building, with no map
retained_episodes: 32       # In each update: all in one building, with a remembered map
checkpoint_every: 100

learning_rate: 0.004        # The peak, between a linear warm-up and a cosine decay
warmup_share: 0.03
weight_decay: 0.1
gradient_norm: 5.0
text_dropout: 0.2           # Of the numbers in the instruction's vectors
caption_dropout: 0.2        # Of a panorama's tokens

max_steps: 15
teacher_share: 0.3          # Of moves; the others are drawn from the network (DAgger)
retained_go_on_share: 0.35  # Of retained episodes that go on after each step
random_start_share: 0.2     # Of episodes that start anywhere within 25 m of their goal
named_boxes_share: 0.3      # Of buildings whose boxes show their annotated names
