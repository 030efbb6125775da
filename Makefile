# Each target first installs what it needs and this machine lacks.

# Where scripts/deps.sh puts programs for a user who cannot install system packages.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/modelrunner
export PATH := $(PATH):$(CACHE)/bin

.PHONY: run build test test-browsers check lint build-dist dist check-dist bench fuzz fuzz-api faults screenshot manual

run: build
	@scripts/deps.sh postgres bubblewrap
	target/release/modelrunner serve

build:
	@scripts/deps.sh compiler wasm
	cargo build --locked --release --package modelrunner

# The tests use the profile of `make build`, so they reuse its work and run the program that ships.
# A test often waits for its mock or its database, so one more runs than there are cores.
RUST_TEST_THREADS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
test:
	@scripts/deps.sh compiler wasm postgres bubblewrap test-tools npm code-hosts
	RUST_TEST_THREADS=$(RUST_TEST_THREADS) cargo test --locked --release --workspace --no-fail-fast -- --include-ignored

# The main journey in Debian's Firefox and WebKitGTK.
test-browsers: build
	@scripts/deps.sh postgres npm other-browsers
	xvfb-run --auto-servernum --server-args='-screen 0 1280x1024x24' node tests/browser/other-browsers.js $(CURDIR)/target/release/modelrunner

# The unit tests, which need no database, browser or agent CLI.
check:
	@scripts/deps.sh compiler
	cargo test --locked --release --workspace --lib --test modes --test review --test replies --quiet

lint:
	@scripts/deps.sh compiler wasm linters npm
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	scripts/wasm-cargo.sh clippy --locked --package modelrunner-frontend --package modelrunner-app --package modelrunner-protocol --package modelrunner-transcript \
		--target wasm32-unknown-unknown --target-dir target/frontend -- -D warnings
	shellcheck scripts/*.sh .ci/run packaging/postinst packaging/prerm
	actionlint .github/workflows/*.yml packaging/github-workflow.yml
	check-jsonschema --builtin-schema vendor.github-actions action.yml
	check-jsonschema --builtin-schema vendor.gitlab-ci packaging/gitlab-ci.yml
	tests/node_modules/.bin/eslint --config tests/eslint.config.js tests/browser tests/mcp tests/providers tests/sarif scripts
	cd tests && npx --no-install stylelint --config stylelint.config.js '../style/*.css'

# The program for the packages and the container image. It is smaller and faster than that of `make build`, and slower to build.
build-dist:
	@scripts/deps.sh compiler wasm
	cargo build --locked --profile dist --package modelrunner

dist: build-dist
	@scripts/deps.sh packager
	rm -rf dist
	scripts/dist.sh target/dist/modelrunner dist

check-dist: dist
	@scripts/deps.sh postgres bubblewrap test-tools npm
	scripts/check-dist.sh dist

# ONLY=name runs some of them. BINARY=target/dist/modelrunner measures the packaged program.
BINARY ?= target/release/modelrunner
bench: build
	@scripts/deps.sh postgres bubblewrap test-tools npm
	MODELRUNNER_TEST_BINARY=$(abspath $(BINARY)) \
		cargo test --locked --release --workspace --bench figures -- --test-threads 1 --nocapture --format terse $(ONLY)

SECONDS ?= 180
fuzz:
	@scripts/deps.sh compiler
	scripts/fuzz.sh $(SECONDS)

EXAMPLES ?= 50
fuzz-api: build
	@scripts/deps.sh postgres bubblewrap test-tools schemathesis
	MODELRUNNER_TEST_BINARY=$(CURDIR)/target/release/modelrunner MODELRUNNER_TEST_EXAMPLES=$(EXAMPLES) \
		MODELRUNNER_TEST_SCHEMATHESIS=$(CACHE)/schemathesis/bin/schemathesis \
		cargo test --locked --release --workspace --bench api -- --nocapture

manual: build
	target/release/modelrunner manual > docs/reference/commands.md

# The long run of the fault test. It starts with an upgrade from the commit RELEASED.
FAULTS ?= 1000
SEED ?= 1
RELEASED ?= ecf87a2
RELEASED_BINARY := $(CURDIR)/target/released/$(RELEASED)/target/debug/modelrunner
faults: build $(RELEASED_BINARY)
	@scripts/deps.sh postgres bubblewrap test-tools npm
	MODELRUNNER_TEST_BINARY=$(CURDIR)/target/release/modelrunner MODELRUNNER_TEST_RELEASED=$(RELEASED_BINARY) \
		MODELRUNNER_TEST_FAULTS=$(FAULTS) MODELRUNNER_TEST_SEED=$(SEED) \
		cargo test --locked --release --workspace --test e2e faults:: -- --include-ignored --nocapture

$(RELEASED_BINARY):
	@scripts/deps.sh compiler builder
	mkdir -p target/released/$(RELEASED)
	git archive $(RELEASED) | tar -x -C target/released/$(RELEASED)
	cd target/released/$(RELEASED) && cargo build --locked --bin modelrunner

# The README's picture.
screenshot:
	@scripts/deps.sh compiler wasm postgres test-tools npm
	MODELRUNNER_TEST_SCREENSHOTS=$(CURDIR)/target/screenshots \
		cargo test --locked --release --workspace --test e2e demo:: -- --include-ignored
	cp target/screenshots/answer.png docs/
