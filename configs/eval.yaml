# Takes train.py's settings too, but only those of the data matter: the rest are in the model file.
defaults:
  - train
  - _self_

checkpoint: ???
run_dir: runs/eval_${now:%Y-%m-%d_%H-%M-%S}
split: test # or validation, or train
allow_seen: false # score, as a test, audio that the model was trained on
pictures: 12
engine: auto # or cpu, fp32, gpu
