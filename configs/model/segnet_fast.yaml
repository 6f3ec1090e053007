name: segnet_fast
settings:
  widths: [16, 32, 64, 96, 160]
  dropout: 0.1
  context: 0.8 # how much of a sound's name comes from like sounds nearby
crops:
  batch_size: 16
  frames: 192
  on_annotation: 0.85
  balance: 0.6
  mix: 0.5
  time_stretch: 0.15
  pitch_stretch: 0.05
  fade_db: 10
  low_pass: 0.05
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
thresholds:
  bird: auto # chosen on validation data; or a number, or argmax
  species: auto
  min_pixels: auto
  half_score_pixels: 100
