# @package _global_
defaults:
  - neal

model:
  name: mlr
  source: null # a model file to take the segments from, instead of a forest of its own
  forest:
    trees: 40
  settings:
    penalty: 1.0
    iterations: 200
  thresholds:
    species: auto # 0 is the plain union of the segments' best classes
    min_pixels: 100
