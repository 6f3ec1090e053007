# @package _global_
defaults:
  - neal

model:
  name: shs
  source: null # a model file to take the probability map from, instead of a forest of its own
  settings:
    hierarchy: fixed # or adaptive, which ignores lowest and highest
    levels: 10
    lowest: 0.2
    highest: 0.7 # one step above the last threshold
    # Or templates+energy, templates+probability, templates+energy+probability, templates+rain,
    # descriptors.
    features: templates
    templates: 50 # at most
    tolerance_hz: 500
    folds: 10 # at most
  thresholds:
    bird: argmax # it chooses its own mask
