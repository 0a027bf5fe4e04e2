# Every target does its own set-up. All need Go; `test` also needs a C compiler
# for the race detector, and `bench` and the rails' targets need Node.js 20 or later.
# The sandbox's targets need Docker: see docs/checks.md.

DATA        ?= ./pact-data
LISTEN      ?= 127.0.0.1:8402
BENCH_FLAGS ?=
PACTS       ?= 1000000
SEED        ?= 1
FUZZ_TIME   ?= 3s
VERSION     ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX      ?= $(HOME)/.local
PLATFORMS   ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# One set of flags, so that every build shares a cache. Not every shell expands the ~ of PREFIX=~/x.
GO_BUILD       := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X pact/httpd.Version=$(VERSION)'
INSTALL_DIR    := $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))/bin
PACKAGING      := cmd/pact/packaging
LINTER_VERSION := v2.15.0
LINTER         := bin/golangci-lint-$(LINTER_VERSION)/golangci-lint
BASELINE       := loadtest/baseline
PROMTOOL       := $(or $(shell command -v promtool),bin/prometheus/usr/bin/promtool)
PEERS          := rails/evm/evmtest/peers

.PHONY: build install dist test-dist run test simulate test-rails peers test-sandbox test-alerts test-blobs test-browser test-crash fixture fuzz lint bench bench-sandbox images

build:
	$(GO_BUILD) -o bin/pact ./cmd/pact

install: build
	mkdir -p "$(INSTALL_DIR)"
	install -m 755 bin/pact "$(INSTALL_DIR)/pact"
	@case ":$$PATH:" in *":$(INSTALL_DIR):"*) ;; *) echo "Add $(INSTALL_DIR) to your PATH." ;; esac

# Publish all of bin/dist together: go-ethereum's LGPL asks for the two source archives.
dist:
	rm -rf bin/dist
	for platform in $(PLATFORMS); do \
		export GOOS=$${platform%-*} GOARCH=$${platform#*-}; folder="bin/dist/pact-$(VERSION)-$$platform"; \
		$(GO_BUILD) -o "$$folder/pact" ./cmd/pact && $(PACKAGING)/archive "$$folder" || exit; \
	done
	$(PACKAGING)/sources "$(VERSION)" bin/dist
	cd bin/dist && sha256sum -- * >SHA256SUMS

# Tests the last commit, since it starts from a clone.
test-dist:
	$(PACKAGING)/test

run: build
	test -f "$(DATA)/pact.env" || bin/pact setup --data "$(DATA)"
	bin/pact serve --data "$(DATA)" --listen "$(LISTEN)"

# Never from the cache, which cannot see that the crash test builds the binary.
test:
	go test -race -count=1 ./...

# Dossiers are files, so they go to memory where the system has a folder there.
simulate:
	go test -c -o bin/simulation.test ./actors/simulation
	$(if $(wildcard /dev/shm),TMPDIR=/dev/shm) GOGC=400 bin/simulation.test -test.v -test.run '^TestSimulation$$' -pacts $(PACTS) -seed $(SEED)

# Against real chain nodes, payers and a facilitator, all on loopback.
# PACT_TEST_PEERS names a peers folder that is installed already.
test-rails: $(if $(PACT_TEST_PEERS),,peers)
	rails/evm/evmtest/run-tests

peers: $(PEERS)/out/.compiled

# These tests never skip: without an engine or an image they fail.
test-sandbox:
	sandbox/images/with-test-engine go test -race -count=1 -tags sandbox ./sandbox/docker

# Against rclone's S3 server on loopback. Without rclone 1.65 or later it fails.
test-blobs:
	go test -race -count=1 -tags s3 ./persistence/blobs

# Drives the explorer in Chromium. Without `chromium` on PATH it fails.
test-browser:
	go test -count=1 -tags browser -run Browser ./httpd/explorer

# Mounts disk images of its own, so it needs Linux, root and mkfs.ext4. Without them it fails.
test-crash:
	go test -count=1 -parallel 4 -tags crash ./loadtest/crash -rounds 50
	go test -count=1 -tags crash ./loadtest/pressure

# Go fuzzes one target at a time, and would spend it all on shrinking inputs.
# A failure leaves its input under testdata, where `make test` finds it.
fuzz:
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' . | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) -fuzzminimizetime 0s "$${file%/*}" </dev/null || exit; \
	done

test-alerts: $(PROMTOOL)
	$(PROMTOOL) check rules docs/monitoring/alerts.yml
	$(PROMTOOL) test rules docs/monitoring/alerts_test.yml

# Makes the stored data folder afresh. Once a format is released, its folder stays as it is.
fixture:
	go test -count=1 ./httpd/fixture -remake

lint: $(LINTER)
	go vet -tags browser,crash,rails,s3,sandbox ./...
	$(LINTER) run ./...

# The data folders go under bin/, because /tmp is often in memory, where a sync costs nothing.
bench: build $(BASELINE)/node_modules/.installed
	TMPDIR="$(CURDIR)/bin" bin/pact load bench --baseline $(BASELINE) $(BENCH_FLAGS)

bench-sandbox:
	sandbox/images/with-test-engine go test -tags sandbox -run '^$$' -bench . -benchtime 10x ./sandbox/docker

# The images that checks run in. This is the only step that downloads any.
images:
	docker pull node:22-slim
	docker build --tag pact-python:3.12 - <sandbox/images/python.Dockerfile
	@echo 'Set PACT_SANDBOX_IMAGES=python:3.12-slim=pact-python:3.12'

# Unpacked from Debian 12's package, since installing that would start a Prometheus server.
bin/prometheus/usr/bin/promtool:
	mkdir -p bin/prometheus
	cd bin/prometheus && apt-get download prometheus && dpkg-deb --extract prometheus_*.deb . && rm prometheus_*.deb

$(LINTER):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINTER_VERSION)

$(BASELINE)/node_modules/.installed: $(BASELINE)/package.json
	cd $(BASELINE) && npm install --no-package-lock --no-audit --no-fund
	touch $@

$(PEERS)/node_modules/.installed: $(PEERS)/package-lock.json
	cd $(PEERS) && npm ci --ignore-scripts --no-audit --no-fund
	touch $@

$(PEERS)/out/.compiled: $(PEERS)/node_modules/.installed $(PEERS)/compile.mjs $(wildcard $(PEERS)/*.sol)
	node $(PEERS)/compile.mjs
	touch $@
