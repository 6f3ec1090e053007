# @package _global_
# The paper's section 5.2: bird or not, 50 painted spectrograms against the rest.
defaults:
  - override /data: mlsp

data:
  protocol: segmentation

trainer:
  default_steps: 1000
