# The second round of the shipped `default` policy. Give it the first round's checkpoint as --init.

seed: 1
sources: {reverie: 0.6, r2r: 0.06, objects: 0.19, rooms: 0.12, turns: 0.03}
pretraining: {updates: 1400, learning_rate: 0.003}
updates: 1900
fresh_episodes: 4
retained_episodes: 36
anywhere_share: 0.18
near_share: 0.25
at_goal_share: 0.5
