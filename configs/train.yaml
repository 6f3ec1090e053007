defaults:
  - _self_
  - data: synthetic
  - spectrogram: fast
  - trainer: default
  - model: segnet_fast
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

run_dir: runs/${now:%Y-%m-%d_%H-%M-%S}
seed: 0

# birdseg looks after the run folder itself, so that a refused command writes nothing there.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${run_dir}
    subdir: ${hydra.job.num}
