# @package _global_
defaults:
  - override /spectrogram: paper

model:
  name: energy
  thresholds:
    bird: auto # the best of the candidates on validation data
    candidates: [0.07, 0.075, 0.08, 0.085, 0.09]
    min_pixels: 0
