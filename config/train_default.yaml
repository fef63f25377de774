# The recipe of the shipped `default` policy, which `vln-copilot train` follows when given none.
# Another recipe needs only the settings that differ.

network:
  hidden: 128               # A multiple of 64, which is one attention head
  feedforward: 256
  text_layers: 1            # On top of the frozen sentence encoder
  panorama_layers: 1
  local_layers: 1
  global_layers: 2
  words: 512                # Words matched between instruction and captions; 0 turns that off

seed: 0
updates: 6000
scans_per_update: 2
episodes_per_scan: 8
checkpoint_every: 100

learning_rate: 0.001        # AdamW's peak, between a linear warm-up and a cosine decay
warmup_share: 0.03
weight_decay: 0.1
gradient_norm: 5.0
text_dropout: 0.2           # Of the numbers in the instruction's vectors
caption_dropout: 0.2        # Of whole captions

max_steps: 15
teacher_share: 0.6          # Of moves; the others are drawn from the network (DAgger)
retained_share: 0.5         # Of updates whose episodes start with a remembered map
random_start_share: 0.2     # Of episodes that start anywhere within 25 m of their goal
named_boxes_share: 0.3      # Of scans whose boxes show their annotated names
