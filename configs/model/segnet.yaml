# @package _global_
# The paper's network and loss, with a recipe that learns in minutes.
# experiment=narasimhan2017 takes the recipe back to the paper's.
defaults:
  - override /spectrogram: paper

model:
  name: segnet
  start_from: null # a model.pt, to fine-tune it
  settings:
    identity_start: true
  crops:
    batch_size: 1
    frames: 128
    on_annotation: 0.9
    balance: 0.6
    mix: 0.8
    time_stretch: 0.0
    pitch_stretch: 0.0
    fade_db: 0
    low_pass: 0.0
  loss:
    plain: true
  optimizer:
    name: adamw
    learning_rate: 0.001
    weight_decay: 0.01
    anneal: true
  thresholds:
    bird: auto
    species: auto
    min_pixels: auto
    half_score_pixels: 100
    calibrate: true
