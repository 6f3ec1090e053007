name: hja_masks
root: ???
classes: null
folds: 3
validation_share: 0.2 # of each fold's training recordings
