# @package _global_
defaults:
  - override /spectrogram: paper

model:
  name: neal
  forest:
    trees: 100
    depth: 10
    max_samples: 200000 # pixels; larger sets are thinned to this
  thresholds:
    bird: 0.4 # or auto, to choose it on validation data
    min_pixels: 345 # the size filter; 0 turns it off
