# Each target first installs what it lacks. `make help` lists them.

# sudo and fresh shells may leave rustup's folder off the path.
export PATH := $(PATH):$(HOME)/.cargo/bin
export CUDA

WITH_LIBTORCH := scripts/with-libtorch

.PHONY: build demo test test-data lint install help

build: ## Build target/release/forelook
	@$(WITH_LIBTORCH) cargo build --release --locked

demo: ## Train on synthetic features and stream predictions
	@$(WITH_LIBTORCH) cargo run --release --locked -- demo $(ARGS)

test: ## Run the tests
	@$(WITH_LIBTORCH) cargo test --locked

test-data: ## Run the tests that need real data, from the folder in FORELOOK_DATA
	@$(WITH_LIBTORCH) cargo test --locked --test cli -- --ignored

lint: ## Check formatting, and run clippy with and without libtorch
	cargo fmt --check
	@$(WITH_LIBTORCH) cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --all-targets --no-default-features -- -D warnings

install: ## Install forelook in cargo's bin folder, or in PREFIX/bin
	@$(WITH_LIBTORCH) cargo install --locked --force --path . $(if $(PREFIX),--root "$(PREFIX)")

help: ## List these targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "make %-10s %s\n", $$1, $$2}' Makefile
