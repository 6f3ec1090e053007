name: synthetic
classes: null # a list keeps those species, and ignores the others
train: 160 # scenes
validation: 12
test: 24
duration_s: 4.0
seed: 0
