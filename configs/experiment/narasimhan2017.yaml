# @package _global_
# The paper's method, with none of birdseg's additions. Choose the recordings with data=.
defaults:
  - override /model: segnet
  - override /spectrogram: paper

model:
  settings:
    identity_start: false # He initialisation
  crops: # plain random crops
    batch_size: 4
    frames: 256
    on_annotation: 0.0
    balance: 0.0
    mix: 0.0
    time_stretch: 0.0
    pitch_stretch: 0.0
    fade_db: 0
    low_pass: 0.0
  loss:
    plain: true
  optimizer: # the paper gives none, so these are the settings released with SegNet
    name: sgd
    learning_rate: 0.001
    weight_decay: 0.0005
    anneal: false
  thresholds: # each pixel's most likely class, and every component named by its vote
    bird: argmax
    species: 0
    min_pixels: 0
    half_score_pixels: 0
    calibrate: false

trainer:
  default_steps: 10000
