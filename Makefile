# Each target first installs what it lacks. `make help` lists them.

# sudo and fresh shells may leave rustup's folder off the path.
export PATH := $(PATH):$(HOME)/.cargo/bin
export CUDA VIDEO

CARGO := scripts/with-dependencies cargo
LINTERS := target/python-linters

.PHONY: build demo test test-browser test-data lint install help

build: ## Build target/release/forelook
	@$(CARGO) build --release --locked

demo: ## Draw a synthetic scene, train on it, and stream it to the terminal and the dashboard
	@$(CARGO) run --release --locked -- demo $(ARGS)

test: ## Run the tests
	@FOR=tests $(CARGO) test --locked

test-browser: ## Test the dashboard in headless Chromium
	@FOR=browser $(CARGO) test --locked --test cli -- --ignored browser::

test-data: ## Run the tests that need real data, from the folder in FORELOOK_DATA
	@FOR=tests $(CARGO) test --locked --test cli -- --ignored real_data::

lint: ## Check formatting, run clippy with each feature on and off, and check the Python
	cargo fmt --check
	@FOR=tests $(CARGO) clippy --locked --all-targets -- -D warnings
	@VIDEO=0 $(CARGO) clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --no-default-features --features video -- -D warnings
	cargo clippy --locked --all-targets --no-default-features -- -D warnings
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
