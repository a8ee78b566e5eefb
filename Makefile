GO      ?= go
PREFIX  ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null || echo v0.0.0)
COMMIT  ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS := -s -w -X main.version=$(VERSION) -X main.revision=$(COMMIT)
LINT    ?= $(or $(shell command -v golangci-lint),$(GO) tool -modfile=tools/lint/go.mod golangci-lint)

export CGO_ENABLED := 0

.PHONY: build install demo test bench test-vm test-agents lint clean

build:
	$(GO) build -ldflags '$(LDFLAGS)' -o bin/wouldbe ./cmd/wouldbe

install: build
	install -D -m 755 bin/wouldbe '$(DESTDIR)$(PREFIX)/bin/wouldbe'

demo: build
	@scripts/demo bin/wouldbe

# The tag compiles in the crash points. The summary says what was skipped, and why.
test:
	$(GO) test -tags faults -timeout 12m -json ./... | $(GO) run ./test/report

# BENCH='-large' adds the trees of a million files; BENCH='-only start' picks races by name.
bench: build
	$(GO) run ./test/bench $(BENCH) bin/wouldbe

test-vm:
	test/vm/run

test-agents:
	test/agents/run

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	$(GO) vet ./...
	$(GO) vet -tags faults ./...
	$(LINT) run --allow-serial-runners ./...

clean:
	rm -rf bin dist
