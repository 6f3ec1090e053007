"""The names of what birdseg writes, by which it also knows not to read it back."""

STORE_NAME, CHECKPOINT = "results.sqlite", "resume.ckpt"
TABLES = "syllables", "bouts", "presence", "recordings", "scores", "counts"
SOUNDS_FOLDER, REPORT_FOLDER = "sounds", "report"
EXPORT_FOLDERS = "raven", "audacity", "masks", SOUNDS_FOLDER
