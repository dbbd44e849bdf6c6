# Each target first installs what it lacks. `make help` lists them.

# sudo and fresh shells may leave rustup's folder off the path.
export PATH := $(PATH):$(HOME)/.cargo/bin
export CUDA VIDEO

CARGO := scripts/with-dependencies cargo
LINTERS := target/python-linters
READERS := target/python-readers
MATURIN := target/python-maturin
PEERS := target/python-peers
# One that has benches/requirements.txt already saves a download of some 5 GB.
PYTHON ?= $(PEERS)/bin/python
FORELOOK := target/release/forelook
DEVICE ?= cuda
PREFIX ?= $(if $(SUDO_USER),/usr/local,$(or $(CARGO_HOME),$(HOME)/.cargo))
C_PREFIX ?= target/c
HOURS ?= 24
MINUTES ?= 60
SECONDS_EACH ?= 180

.PHONY: build demo test test-browser test-viewers test-data test-arm test-lean test-bindings test-install \
	wheel c-library soak fuzz check-gpu bench-gpu bench bench-peers lint install help

build: ## Build target/release/forelook
	@$(CARGO) build --release --locked

wheel: $(MATURIN) ## Build the Python package, into target/wheels/
	$(MATURIN)/bin/maturin build --release --out target/wheels $(ARGS)

$(MATURIN):
	PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target $@ maturin==1.17.1

c-library: ## Build the C library, into C_PREFIX: by default target/c/
	@scripts/install-c-library "$(C_PREFIX)"

demo: ## Draw a synthetic scene, train on it, and stream it to the terminal and the dashboard
	@$(CARGO) run --release --locked -- demo $(ARGS)

test: ## Run the tests
	@FOR=$${FOR:-tests} $(CARGO) test --locked $(ARGS)

test-browser: ## Test the pages in headless Chromium
	@FOR=browser $(CARGO) test --locked --test cli -- --ignored browser:: _page::
	@$(MAKE) --no-print-directory test-lean ARGS="-- --ignored camera_page::the_page_predicts"

test-viewers: $(READERS) ## Read a recording with Python's mcap, and hold each message to its schema
	@FOR=tests PYTHONPATH=$(abspath $(READERS)) $(CARGO) test --locked --test cli -- --ignored viewers::

$(READERS):
	PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target $@ mcap==1.6.0 mcap-ros2-support==0.6.0 jsonschema==4.26.0

test-data: ## Run the tests that need real data, from the folder in FORELOOK_DATA
	@FOR=tests $(CARGO) test --locked --test cli -- --ignored real_data::

test-arm: ## Test the NEON kernels under emulation
	@scripts/test-on-arm

test-lean: ## Test the build that has no system libraries, from the command line
	env -u LIBTORCH cargo test --locked --no-default-features --test cli \
		--config profile.dev.package.forelook.opt-level=0 $(ARGS)

test-bindings: ## Test the Python package, its Ray command, and the C library under valgrind
	@scripts/test-bindings $(ARGS)

test-install: ## Install from the package and from git, with and without the default features
	@scripts/test-install $(ARGS)

soak: ## Inject faults into a day of 16 streams of features, and then into an hour of video
	@FOR=tests $(CARGO) build --release --locked
	python3 benches/soak $(FORELOOK) features --streams 16 --hours $(HOURS)
	python3 benches/soak $(FORELOOK) video --minutes $(MINUTES) --rtsp-server target/release/test-rtsp-server

fuzz: ## Fuzz each parser for three minutes, or those in ARGS
	@scripts/fuzz $(SECONDS_EACH) $(ARGS)

check-gpu: $(if $(BINARY),,build) ## On a GPU: run each command there, and hold it to the CPU; BINARY=FILE needs no Rust
	python3 scripts/check_gpu.py $(or $(BINARY),$(FORELOOK)) --device $(DEVICE) $(ARGS)
	$(if $(BINARY),,@FOR=tests $(CARGO) test --locked --lib -- torch:: train::)

bench-gpu: $(if $(BINARY),,build) $(filter $(PEERS)/%,$(PYTHON)) ## On a GPU: time the encoder beside PyTorch
	$(PYTHON) benches/encoders.py $(or $(BINARY),$(FORELOOK)) --device $(DEVICE) --threads 1 $(ARGS)

bench: ## Time the kernels and stages with criterion
	cargo bench --locked -p forelook --no-default-features --features benchmarks --bench criterion -- $(ARGS)

bench-peers: build $(filter $(PEERS)/%,$(PYTHON)) ## Time us beside PyTorch, ONNX Runtime and OpenVINO; CLIP=FILE adds video
	$(PYTHON) benches/encoders.py $(FORELOOK) $(ARGS)
	$(if $(CLIP),$(PYTHON) benches/pixels.py $(FORELOOK) "$(CLIP)" $(ARGS))

# OpenVINO runs without its telemetry, and a benchmark should send nothing anywhere.
$(PEERS)/bin/python: benches/requirements.txt
	python3 -m venv --clear --copies $(PEERS)
	$@ -m pip install --quiet -r $< && $@ -m pip uninstall --quiet --yes openvino-telemetry || { rm $@; false; }
	@touch $@

lint: ## Check formatting, run clippy with each feature on and off, and check the Python
	cargo fmt --all --check
	@scripts/check-core-dependencies
	@FOR=tests $(CARGO) clippy --locked --all-targets -- -D warnings
	@VIDEO=0 $(CARGO) clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --no-default-features --features video -- -D warnings
	cargo clippy --locked --all-targets --no-default-features --features benchmarks --workspace -- -D warnings
	@test -d $(LINTERS) || $(MAKE) --no-print-directory $(LINTERS)
	$(LINTERS)/bin/ruff check
	$(LINTERS)/bin/ruff format --check
	PYTHONPATH=$(LINTERS) python3 -m mypy --cache-dir target/mypy

$(LINTERS):
	PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --target $@ mypy==2.5.0 ruff==0.17.8

install: build ## Install forelook in PREFIX/bin: cargo's, or /usr/local's through sudo
	install -d "$(PREFIX)/bin"
	install $(FORELOOK) "$(PREFIX)/bin/"

help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "make %-13s %s\n", $$1, $$2}' Makefile
