# docs/annotations.md says more about each setting.
name: folder
root: ???
classes: null # a list keeps those species, and ignores the others
# A sound that nobody marked is: none of your species (studied), not a bird (all_birds), or no
# evidence at all (marked).
coverage: studied
subfolders: auto # or species, or sites

label_column: null # by default, one with a usual name
rename: [] # as in 'data.rename=[GRTI=Parus major, great tit=Parus major]'
ignore: [] # labels whose sounds teach nothing
unknown: [] # labels that are birds, but no species to learn
not_birds: [] # labels that are background

mask_rate: null # the sample rate of the masks' spectrogram; by default, each recording's own
mask_hop: null # by default, the usual hop that fits a mask's width
mask_lowest_row: auto # where 0 Hz is: top or bottom

group: auto # what stays together in a split: site, day or recording
validation_share: 0.15
test_share: 0.15
folds: null # a number cross-validates instead

model_rate: ${spectrogram.sample_rate}
