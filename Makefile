# Each target first installs what it lacks. `make help` lists them.

# sudo and fresh shells may leave rustup's folder off the path.
export PATH := $(PATH):$(HOME)/.cargo/bin
export CUDA VIDEO

CARGO := scripts/with-dependencies cargo
LINTERS := target/python-linters
PEERS := target/python-peers
# One that has benches/requirements.txt already saves a download of some 5 GB.
PYTHON ?= $(PEERS)/bin/python
FORELOOK := target/release/forelook
DEVICE ?= cuda

.PHONY: build demo test test-browser test-data test-arm check-gpu bench bench-peers lint install help

build: ## Build target/release/forelook
	@$(CARGO) build --release --locked

demo: ## Draw a synthetic scene, train on it, and stream it to the terminal and the dashboard
	@$(CARGO) run --release --locked -- demo $(ARGS)

test: ## Run the tests
	@FOR=tests $(CARGO) test --locked

test-browser: ## Test the pages in headless Chromium
	@FOR=browser $(CARGO) test --locked --test cli -- --ignored browser:: teaching_page::

test-data: ## Run the tests that need real data, from the folder in FORELOOK_DATA
	@FOR=tests $(CARGO) test --locked --test cli -- --ignored real_data::

test-arm: ## Test the NEON kernels under emulation
	@scripts/test-on-arm

check-gpu: build $(filter $(PEERS)/%,$(PYTHON)) ## On a GPU: hold it to the CPU, and time it beside PyTorch
	$(FORELOOK) bench --config paper --device $(DEVICE) --precision f16 --streams 32 --frames 100
	@FOR=tests $(CARGO) test --locked --lib -- encoder:: engine:: backbone:: train::
	$(PYTHON) benches/encoders.py $(FORELOOK) --device $(DEVICE) --threads 1 $(ARGS)

bench: ## Time the kernels and stages with criterion
	cargo bench --locked --no-default-features --features benchmarks --bench criterion -- $(ARGS)

bench-peers: build $(filter $(PEERS)/%,$(PYTHON)) ## Time us beside PyTorch, ONNX Runtime and OpenVINO; CLIP=FILE adds video
	$(PYTHON) benches/encoders.py $(FORELOOK) $(ARGS)
	$(if $(CLIP),$(PYTHON) benches/pixels.py $(FORELOOK) "$(CLIP)" $(ARGS))

# OpenVINO runs without its telemetry, and a benchmark should send nothing anywhere.
$(PEERS)/bin/python: benches/requirements.txt
	python3 -m venv --clear --copies $(PEERS)
	$@ -m pip install --quiet -r $< && $@ -m pip uninstall --quiet --yes openvino-telemetry || { rm $@; false; }
	@touch $@

lint: ## Check formatting, run clippy with each feature on and off, and check the Python
	cargo fmt --check
	@FOR=tests $(CARGO) clippy --locked --all-targets -- -D warnings
	@VIDEO=0 $(CARGO) clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --no-default-features --features video -- -D warnings
	cargo clippy --locked --all-targets --no-default-features --features benchmarks -- -D warnings
	@test -d $(LINTERS) || $(MAKE) --no-print-directory $(LINTERS)
	$(LINTERS)/bin/ruff check
	$(LINTERS)/bin/ruff format --check
	PYTHONPATH=$(LINTERS) python3 -m mypy --cache-dir target/mypy

$(LINTERS):
	PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target $@ mypy==2.5.0 ruff==0.17.8

install: ## Install forelook in cargo's bin folder, or in PREFIX/bin
	@$(CARGO) install --locked --force --path . $(if $(PREFIX),--root "$(PREFIX)")

help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "make %-13s %s\n", $$1, $$2}' Makefile
