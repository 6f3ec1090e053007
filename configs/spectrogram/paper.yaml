kind: paper
sample_rate: 16000
fft_size: 512
hop: 128
window_frames: 1280 # holds one of the papers' 10 s clips
context_frames: 224 # SegNet sees about 200 frames each way
