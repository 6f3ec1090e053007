# @package _global_
defaults:
  - override /data: hja_masks

trainer:
  default_steps: 200
