# @package _global_
defaults:
  - override /data: hja_masks

trainer:
  default_steps: 100 # more only learns the painter's whims
  refit_share: 0.3
