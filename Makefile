PREFIX  ?= $(HOME)/.local
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
BUILD   := CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.release=$(VERSION)'

LINT_VERSION := v2.12.2
LINTER       ?= bin/golangci-lint-$(LINT_VERSION)
PLATFORMS    := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# The last release, whose exported names must keep working.
RELEASED        := 002cedd
APIDIFF_VERSION := v0.0.0-20260410095643-746e56fc9e2f
APIDIFF         ?= bin/apidiff-$(APIDIFF_VERSION)

.PHONY: build install test race e2e faults lint vet-macos apidiff soak fuzz bench dist $(PLATFORMS) empty-dist clean

build:
	$(BUILD) -o bin/scrollback ./cmd/scrollback

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/scrollback "$(DESTDIR)$(PREFIX)/bin/scrollback"

# Needs only Go, git and make. TESTFLAGS=-race adds the race detector.
test:
	go test -timeout 30m $(TESTFLAGS) ./...

# The race detector, on every package and every script. Of the command line's other tests it runs
# those in which the program does several things at once. All would take a quarter of an hour.
race: export CGO_ENABLED = 1
race:
	go test -race -timeout 30m $$(go list ./... | grep -v '/cmd/scrollback$$')
	go test -race -timeout 30m ./cmd/scrollback -run 'TestScripts$$|TestMCP$$|Beside'

# The real clients, servers, shells and a browser. docs/development.md lists what it needs.
e2e:
	go test -tags e2e $(TESTFLAGS) ./cmd/scrollback -run FullDisk
	go test -tags e2e $(TESTFLAGS) ./cmd/scrollback/internal/secrets
	go test -tags e2e -timeout 30m $(TESTFLAGS) ./cmd/e2e

# A sample of file errors, and the power cuts of a snapshot and a forget. It needs Linux, and root for the cuts.
faults:
	go test -tags faults -v -count 1 -timeout 30m $(TESTFLAGS) ./cmd/faults \
		-run 'FileErrors|PowerCutsLose/round-0/^(later-snapshot|forget)$$'

lint: $(LINTER)
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "gofmt: $$unformatted"; exit 1; }
	go vet -tags e2e,sessions,faults ./...
	$(LINTER) run

# The tests do not run on macOS, so this is all that checks the code and tests for it.
vet-macos:
	GOOS=darwin GOARCH=arm64 go vet -trimpath ./...

bin/golangci-lint-$(LINT_VERSION):
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

apidiff: $(APIDIFF)
	.ci/apidiff $(APIDIFF) $(RELEASED)

bin/apidiff-$(APIDIFF_VERSION):
	GOBIN="$(CURDIR)/bin" go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
	mv bin/apidiff $@

# The long forms of the tests: kills, damaged archives, every file error, power cuts, and aging.
soak: build
	go test ./cmd/scrollback -v -count 1 -timeout 1h -run TestKillAtAnyMoment -kills 200
	go test ./cmd/scrollback -v -count 1 -timeout 1h -run RandomFault -faults 150
	go test ./cmd/scrollback -v -count 1 -timeout 1h -run FreshIndex -search-seeds 30
	go test ./cmd/scrollback -v -count 1 -timeout 1h -run ThreeMachinesRedact -redact-seeds 100
	go test -tags faults ./cmd/faults -v -count 1 -timeout 4h -parallel 8 -sample 0 -cuts 1000 -must-mount
	go run ./cmd/bench -only aging

FUZZTIME ?= 10s
fuzz:
	@for package in $$(go list ./...); do for target in $$(go test -list '^Fuzz' $$package | grep ^Fuzz); do \
		echo "$$package $$target"; go test $$package -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1x || exit; \
	done; done

# CORPUS, LARGE and SAMPLES are Claude Code config directories, which are only read.
# RANKING is a labelled set of queries; see docs/performance.md. ONLY selects parts.
# BEFORE names another build to measure against, in place of restic, ripgrep and find.
ifdef BEFORE
bench: build
	go run ./cmd/bench -before "$(BEFORE)" -corpus "$(CORPUS)" -only "$(ONLY)"
else
bench: build bin/sessions
	go run ./cmd/bench -corpus "$(CORPUS)" -large "$(LARGE)" -samples "$(SAMPLES)" -ranking "$(RANKING)" \
		-sessions bin/sessions -only "$(ONLY)"
endif

bin/sessions:
	rm -rf $@.new
	SESSIONS="$(CURDIR)/$@.new" SOURCES="$$(go env GOROOT)/src/net/http" \
		go test -tags e2e,sessions ./cmd/e2e -count 1 -timeout 30m -run TestWriteBenchmarkSessions
	mv $@.new $@

# With -j, the platforms build side by side.
dist: $(PLATFORMS)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) *.tar.gz >SHA256SUMS

$(PLATFORMS): name = scrollback-$(VERSION)-$@
$(PLATFORMS): empty-dist
	GOOS=$(word 1,$(subst -, ,$@)) GOARCH=$(word 2,$(subst -, ,$@)) $(BUILD) -o dist/$(name)/scrollback ./cmd/scrollback
	cp -R README.md docs dist/$(name)
	tar -C dist -czf dist/$(name).tar.gz $(name)
	rm -r dist/$(name)

empty-dist:
	rm -rf dist

clean:
	rm -rf bin dist
