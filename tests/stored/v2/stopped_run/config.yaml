run_dir: run
seed: 0
data:
  name: folder
  root: data
  classes: null
  coverage: studied
  subfolders: auto
  label_column: null
  rename: []
  ignore: []
  unknown: []
  not_birds: []
  mask_rate: null
  mask_hop: null
  mask_lowest_row: auto
  group: auto
  validation_share: 0.15
  test_share: 0.15
  folds: null
  model_rate: 24000
spectrogram:
  kind: fast
  sample_rate: 24000
  fft_size: 512
  hop: 192
  window_frames: 2048
  context_frames: 128
trainer:
  max_steps: 5000
  max_minutes: null
  default_steps: 300
  refit_share: 0.0
  accelerator: auto
  precision: auto
  loader_workers: null
  checkpoint_seconds: 0.3
  validations: 0
model:
  name: segnet_fast
  start_from: null
  settings:
    widths:
    - 2
    - 2
    - 2
    - 2
    - 2
    dropout: 0.1
    context: 0.8
    recurrent: false
  crops:
    batch_size: 2
    frames: 64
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
    warm_share: 0.3
  thresholds:
    blur_pixels: auto
    bird: auto
    species: auto
    min_pixels: auto
    half_score_pixels: 100
    second_voice: 0.15
    calibrate: true
data_fingerprint: sha256:79947ba9469b1b65
begun_by: 0.2.0
