PYTHON ?= python3
BIN := .venv/bin
DEMO := runs/demo_$(shell date +%Y-%m-%d_%H-%M-%S)

.PHONY: install test demo

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -r requirements.txt
	touch $@

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -ra

demo: install
	$(BIN)/python train.py run_dir=$(DEMO) trainer.max_steps=300 trainer.max_minutes=3
	$(BIN)/python eval.py checkpoint=$(DEMO)/model.pt run_dir=$(DEMO)/eval
	$(BIN)/python scripts/write_soundscapes.py $(DEMO)/audio
	$(BIN)/birdseg predict $(DEMO)/audio --model $(DEMO)/model.pt --out $(DEMO)/predictions
	$(BIN)/birdseg report $(DEMO)/predictions
	@echo
	@echo "Pictures: $(DEMO)/eval/report/index.html"
	@echo "Report:   $(DEMO)/predictions/report/index.html"
	@echo "Tables:   $(DEMO)/predictions"
	@echo "Curves:   $(BIN)/tensorboard --logdir runs"
