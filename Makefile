PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/.installed
SAMPLE := hf_slu/sample
MINILM := sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2

.PHONY: install test lint docs demo

install: $(INSTALLED)

# uv finds the build of torch that suits the machine, which without a GPU saves gigabytes of CUDA libraries.
# Where PyTorch's index is unreachable, that step is skipped, and pip installs the default build.
$(INSTALLED): pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --torch-backend auto torch 2> /dev/null || true
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: install
	$(BIN)/python scripts/update_docs.py

# With MiniLM and the bundled lexicon, the demo does not download LaBSE or induce a lexicon.
demo: install
	$(BIN)/hf-slu train --architecture bilstm --train_data $(SAMPLE)/en.jsonl --target_language hi \
		--lexicon $(SAMPLE)/en-hi.txt --embedding_model $(MINILM) --slot_types date=datetime,time=datetime \
		--max_size 300kB --num_train_epochs 30 --output_dir out/demo --overwrite_output_dir
	$(BIN)/hf-slu export out/demo out/demo-device --check_data $(SAMPLE)/hi.jsonl --overwrite_output_dir
	$(BIN)/python out/demo-device/predict.py "कल सुबह सात बजे का अलार्म लगाओ"
