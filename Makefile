# deskbrid is one user's daemon, so by default it is installed for one user.
PREFIX ?= ~/.local
DESTDIR ?=
# Without VERSION, the go command derives one from the clone's tag or commit.
VERSION ?=
ARCHES ?= amd64 arm64
# ARGS goes to the program of run and bench, and to go test.
ARGS ?=

# Recipes read paths from the environment, where a space or a quote is only text.
export prefix := $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(subst @~,,@$(PREFIX)),$(PREFIX))
export dest := $(DESTDIR)$(prefix)

PROGRAMS := deskbrid deskbrid-ctl
STAMP := $(if $(VERSION),-X github.com/deskbrid/deskbrid/cmd/internal/version.version=$(VERSION))
# git refuses to read a clone that another user owns, which must not stop the build.
GO_BUILD := CGO_ENABLED=0 go build -trimpath -buildvcs=$(if $(shell git rev-parse HEAD 2>/dev/null),auto,false)
# Tests compile as build does, and so share its cache. Many of them wait for a child, so more run at once than there
# may be cores.
TEST_FLAGS := -vet=off -parallel 4 -timeout 30m
GO_TEST := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath" go test $(TEST_FLAGS)
# The race detector needs a C compiler. Its checks of pointers leave out SQLite, which is translated from C.
RACE_TEST := go test $(TEST_FLAGS) -race -gcflags='modernc.org/...=-d=checkptr=0'

LINT_VERSION := 2.15.0
LINT := $(or $(shell golangci-lint version --short 2>/dev/null | grep -qxF $(LINT_VERSION) && command -v golangci-lint),\
	bin/lint-$(LINT_VERSION)/golangci-lint)

NPM_INSTALL = install -D -m 644 -t $(@D) $^ && cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

.PHONY: build run test test-all race browser clients corpus relays guest client-tools corpus-tools
.PHONY: check vet lint lint-page linter install uninstall dist bench soak demo clean

build:
	$(GO_BUILD) -ldflags '$(STAMP)' -o bin/ ./cmd/...

run: build
	exec bin/deskbrid daemon $(ARGS)

# docs/testing.md says what each of these needs.
test:
	$(GO_TEST) ./... $(ARGS)

test-all: race corpus guest relays

CLIENT_TOOLS := bin/clients/node_modules bin/clients/python bin/real/node_modules
# The tests again under the race detector, in fewer shells, and with those that need a browser or real clients. It leaves
# out the packages that start no goroutine, and the tests that mostly compile.
race: $(CLIENT_TOOLS)
	$(RACE_TEST) -tags browser,clients -skip 'TestInstall|32Bit|TestBench' \
		$$(go list ./... | grep -Ev '/(e2e|text|screen)$$') ./cmd/internal/e2e $(ARGS)

# These two are parts of race.
browser:
	$(RACE_TEST) -tags browser,clients ./cmd/internal/e2e -run '^TestWebPage' $(ARGS)

clients: $(CLIENT_TOOLS)
	$(RACE_TEST) -tags browser,clients ./cmd/internal/e2e -run '^TestClient(SDK|Real)' $(ARGS)

client-tools: $(CLIENT_TOOLS)

bin/clients/node_modules: $(wildcard cmd/internal/e2e/testdata/sdk/tools/*)
	$(NPM_INSTALL)

bin/real/node_modules: $(wildcard cmd/internal/e2e/testdata/real/package*.json)
	$(NPM_INSTALL)

# conda-forge also has the oldest Python that the module supports. Without micromamba, the tests use the system's.
PYTHON_TOOLS := mypy==1.17.1 ruff==0.16.9
bin/clients/python:
	$(if $(shell command -v micromamba),$(CONDA_CREATE) python==3.9.23,python3 -m venv $@ && $@/bin/pip install -q) \
		$(PYTHON_TOOLS) || { rm -rf $@; exit 1; }

# The corpus scores terminal.run on real programs, and needs root. It times the daemon, so it runs without -race.
CORPUS_DATA := cmd/internal/e2e/testdata/corpus
SANDBOX_TEST := CORPUS="$$PWD/bin/corpus" E2E_BIN="$${E2E_BIN:-$$PWD/bin}" CGO_ENABLED=0 \
	go test -trimpath -vet=off -count=1 -timeout 15m -exec testdata/corpus/sandbox ./cmd/internal/e2e
corpus: $(if $(E2E_BIN),,build) corpus-tools
	$(SANDBOX_TEST) -v -run TestCorpus $(ARGS)

# The tests of terminal.run again, through the sshd, sudo and su of the corpus's sandbox, and on hosts that hide things.
relays: $(if $(E2E_BIN),,build)
	$(SANDBOX_TEST) -parallel 4 -run '^TestRun[A-Z]' -skip 'Demo|32Bit' \
		-settings bash@ssh,fish@ssh,zsh@sudo,dash@su,dash@gvisor,fish@yama $(ARGS)

# The tests of limits again, in an emulated machine in which the daemon is given a cgroup.
GUEST_DATA := cmd/internal/e2e/testdata/guest
guest: $(if $(E2E_BIN),,build) bin/guest/initramfs
	GUEST="$$PWD/bin/guest" E2E_BIN="$${E2E_BIN:-$$PWD/bin}" CGO_ENABLED=0 go test -trimpath -vet=off -count=1 -timeout 10m \
		-exec testdata/guest/run ./cmd/internal/e2e -run '^TestTree' $(ARGS)

bin/guest/initramfs: $(GUEST_DATA)/build $(GUEST_DATA)/init
	$< $(@D)

# Without npm or micromamba, the scenarios that need their packages are skipped.
corpus-tools: $(if $(shell command -v npm),bin/corpus/node_modules) \
	$(if $(shell command -v micromamba),bin/corpus/conda bin/corpus/gradle bin/corpus/shells)

bin/corpus/node_modules: $(CORPUS_DATA)/package.json $(CORPUS_DATA)/package-lock.json
	$(NPM_INSTALL)

CONDA_CREATE = micromamba create -qy -p "$$PWD/$@" --override-channels -c conda-forge
# The prefix is where the sandbox mounts this folder.
bin/corpus/conda:
	$(CONDA_CREATE) --relocate-prefix /run/corpus/tools/conda erlang=29.0.1 just=1.48.1 redis-server=8.8.0

# These are older and newer than Debian's.
bin/corpus/shells:
	$(CONDA_CREATE) --relocate-prefix /run/corpus/tools/shells bash=5.0.018 fish=4.6.0

# Gradle runs on Debian's Java.
bin/corpus/gradle:
	$(CONDA_CREATE) --no-deps gradle=9.3.1

check: vet lint test

# These two compile as build does, and so share its cache.
vet:
	CGO_ENABLED=0 go vet -trimpath -tags browser,clients ./...

lint: $(LINT)
	CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath" $(LINT) run ./...

linter: $(LINT)

# The page's modules are served as they are written, so only these checks need Node.js.
WEB := cmd/internal/web
lint-page: bin/page-lint/node_modules
	$</.bin/tsc -p $(WEB)
	$</.bin/eslint --max-warnings 0 -c bin/page-lint/eslint.config.js $(WEB)

bin/page-lint/node_modules: $(wildcard $(WEB)/lint/*)
	$(NPM_INSTALL)

bin/lint-%/golangci-lint:
	CGO_ENABLED=0 GOBIN="$$PWD/$(@D)" go install -trimpath -ldflags=-s github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$*

# install(1) unlinks first, so a running daemon keeps its old binary until it is reloaded.
install: build
	install -d "$$dest/bin"
	install $(PROGRAMS:%=bin/%) "$$dest/bin"
	for program in $(PROGRAMS); do bin/$$program write-share --prefix "$$prefix" "$$dest/share" || exit; done

uninstall:
	for program in $(PROGRAMS); do \
		rm -f "$$dest/bin/$$program" "$$dest/share/man/man1/$$program.1" \
			"$$dest/share/bash-completion/completions/$$program" "$$dest/share/zsh/site-functions/_$$program" \
			"$$dest/share/fish/vendor_completions.d/$$program.fish" || exit; \
	done
	rm -f "$$dest/share/systemd/user/deskbrid.service"

dist: build
	rm -rf dist
	set -e; version=$$(bin/deskbrid --version | cut -d' ' -f2); \
	for arch in $(ARCHES); do \
		name=deskbrid-$$version-linux-$$arch; \
		GOOS=linux GOARCH=$$arch $(GO_BUILD) -ldflags '-s $(STAMP)' -o dist/$$name/bin/ $(PROGRAMS:%=./cmd/%); \
		for program in $(PROGRAMS); do bin/$$program write-share dist/$$name/share; done; \
		install -D -m 644 -t dist/$$name/share/doc/deskbrid README.md; \
		install -D -m 644 -t dist/$$name/share/doc/deskbrid/docs docs/*.md docs/*.png; \
		tar -C dist --owner=0 --group=0 --numeric-owner --sort=name -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum *.tar.gz >SHA256SUMS

bench: build
	bin/deskbrid-bench $(ARGS)

soak: build
	bin/deskbrid-bench soak --duration 10m $(ARGS)

demo: build
	PATH="$$PWD/bin:$$PATH" docs/demo.sh

clean:
	rm -rf bin dist
