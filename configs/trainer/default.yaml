max_steps: null # for each model that is fitted
max_minutes: null # for the whole run, shared among its folds
default_steps: 300 # when neither limit is given
refit_share: 0.0 # of either limit, for learning from the validation data once it has done its job
accelerator: auto # cuda if there is a GPU, else cpu
precision: auto # mixed where the hardware is faster at it; or 32-true, bf16-mixed, 16-mixed
compile: false # torch.compile; scripts/check_gpu.py shows whether it pays
loader_workers: null # processes that make crops: by default none on a CPU, up to 8 on a GPU
checkpoint_seconds: 30
validations: 4 # spread evenly over the run
