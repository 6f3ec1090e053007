name: mlsp
root: ??? # holds essential_data and supplemental_data
classes: null
protocol: challenge # or the paper's: segmentation, transfer
train_masks: 50 # for segmentation
test_root: null # for transfer
validation_share: 0.1
