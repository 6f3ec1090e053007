# @package _global_
# The paper's section 5.3: train on species masks, and test on another set's recording labels.
defaults:
  - override /data: mlsp

data:
  protocol: transfer

trainer:
  default_steps: 3000
