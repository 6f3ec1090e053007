# @package _global_
defaults:
  - override /data: nips4bplus

trainer:
  default_steps: 3000
  refit_share: 0.15
