name: segnet_fast
start_from: null # bundled, or a model.pt, to fine-tune it
settings:
  widths: [16, 32, 64, 96, 160]
  dropout: 0.1
  context: 0.8 # how much of a sound's name comes from like sounds nearby
  recurrent: false # a GRU along time
crops:
  batch_size: 16
  frames: 192
  on_annotation: 0.85
  balance: 0.6
  mix: 0.5
  time_stretch: 0.15
  pitch_stretch: 0.05
  nameless_stretch: 0.4
  fade_db: 10
  low_pass: 0.05
  decoys: 0.4
  bag_crops: 1
loss:
  plain: false
  species_weight: 0.5
  other_weight: 0.3
  tag_weight: 0.1
  label_smoothing: 0.05
optimizer:
  name: muon
  learning_rate: 0.01
  weight_decay: 0.1
  anneal: true
  warm_share: 0.3 # of the learning rate, when starting from trained weights
thresholds:
  blur_pixels: auto # smooths the outlines, if masks are painted that way
  bird: auto # chosen on validation data; or a number, or argmax
  species: auto
  min_pixels: auto
  half_score_pixels: 100
  second_voice: 0.15 # two species this likely divide a region; null leaves it whole
  calibrate: true
