kind: fast
sample_rate: 24000
fft_size: 512
hop: 192
window_frames: 2048
context_frames: 128
