GO      ?= go
PREFIX  ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
VERSION ?= $(shell git describe --tags --match 'v*' 2>/dev/null || echo v0.0.0)
COMMIT  ?= $(shell git rev-parse --short=12 HEAD 2>/dev/null)
LDFLAGS := -s -w -X main.version=$(VERSION) -X main.revision=$(COMMIT)
LINTER  ?= $(or $(shell command -v golangci-lint),$(GO) tool -modfile=tools/lint/go.mod golangci-lint)

export CGO_ENABLED := 0
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || date +%s)

.PHONY: build share install dist demo picture test bench test-stress test-vm test-guests test-agents lint api promise clean

build:
	$(GO) build -ldflags '$(LDFLAGS)' -o bin/wouldbe ./cmd/wouldbe

# The manual pages and the completions.
share:
	rm -rf bin/share
	SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) $(GO) run -tags man -ldflags '$(LDFLAGS)' ./cmd/wouldbe bin/share

install: build share
	install -D -m 755 bin/wouldbe '$(DESTDIR)$(PREFIX)/bin/wouldbe'
	for file in $$(cd bin && find share -type f); do install -D -m 644 "bin/$$file" '$(DESTDIR)$(PREFIX)'/"$$file" || exit; done

dist: share
	GO='$(GO)' VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) tools/dist/build

demo: build
	@scripts/demo bin/wouldbe

# The README's picture: the demo's review, with one hunk picked.
picture: build
	$(GO) run ./tui/internal/screenshot -width 124 -height 24 -wait cart.go -keys '/src/cart.go\r\r ]' -- scripts/demo bin/wouldbe >bin/review.svg
	mv bin/review.svg docs/review.svg

# The tag compiles in the crash points. The summary says what was skipped, and why.
test:
	$(GO) test -tags faults -timeout 20m $(TESTFLAGS) -json ./... | $(GO) run ./test/report

# BENCH='-large' adds the trees of a million files; BENCH='-only start' picks races by name.
bench: build
	$(GO) build -ldflags '-s -w' -o bin/wouldbe-floor ./test/bench/floor
	$(GO) run ./test/bench $(BENCH) bin/wouldbe

test-stress:
	$(GO) test ./test/stress -v -timeout 2h -sessions 50 -cycles 1000 -files 1000000

test-vm: build
	test/vm/run --bin bin/wouldbe test/vm/idle-snapshot
	test/vm/run --only --run '^TestScripts$$/^(time_|core_commit|core_undo|merge_conflicts)' WOULDBE_TEST_DIR=/tank/scratch WOULDBE_BACKEND=zfs ./cmd/wouldbe

test-guests:
	test/vm/guests

test-agents:
	test/agents/run

lint: api
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	$(GO) vet ./...
	$(GO) vet -tags faults,guests,zfsvm ./...
	$(LINTER) run --allow-serial-runners ./...

# Fails if a program written for any release would no longer compile, or a constant has changed.
api:
	$(GO) -C tools/api test .
	$(GO) -C tools/api run . check ../.. $(addprefix ../../,$(wildcard testdata/api/*.txt))

# Run `make promise RELEASE=v1.2.0` for each release, and commit the result. It stores the release's Go
# declarations beside the earlier ones, and adds its new JSON keys, verbs and flags to their lists.
promise: api
	@test -n '$(RELEASE)' || { echo 'name the release: make promise RELEASE=v1.2.0' >&2; exit 2; }
	CI=true $(GO) test ./cmd/wouldbe -run '^TestSurfaceJSON$$' -promise
	$(GO) test ./cmd/wouldbe -run '^TestSurface$$' -promise
	$(GO) -C tools/api run . write ../.. '../../testdata/api/$(RELEASE).txt'

clean:
	rm -rf bin dist
