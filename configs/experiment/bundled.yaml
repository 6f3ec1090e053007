# @package _global_
defaults:
  - nips4bplus
  - override /data: bundled
