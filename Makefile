# Tools are built on first use, at these versions, and stay out of go.mod.
TOOLS         := $(CURDIR)/.tools
NATS_SERVER   := $(TOOLS)/nats-server
LINTER        := $(TOOLS)/golangci-lint
BUF           := $(TOOLS)/buf
PROTOC_GEN_GO := $(TOOLS)/protoc-gen-go
comma         := ,
version_of     = $(shell go list -m -f '{{.Version}}' $(1))

export PATH := $(TOOLS):$(PATH)
PEERS       := internal/cmd/bench/peers
GENERATED   := pkg/pb docs/nodes.md docs/settings.md

# The nodes' tests that start PostgreSQL or OpenSSL.
NEED_SERVERS := ^(TestPostgres|TestAServerMayRenegotiateBeforeItAnswers|TestAFailureSaysWhyTheServerCannotBeSpokenTo)$$

VERSION    ?= $(shell git describe --tags --always --dirty)
PLATFORMS  ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST_FLAGS ?= -trimpath

.PHONY: help build dist check-manifests demo cluster test test-quick test-n8n chaos bench compare verify generate servers

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Write bin/belay, bin/scheduler and bin/worker
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

demo: ## Run an example through a retry, a fallback and a failure
	CGO_ENABLED=0 go build -o bin/ ./cmd/belay
	@go run ./internal/cmd/demo '$(CURDIR)/bin/belay'

cluster: build servers ## Run NATS, Redis, a scheduler and workers on this machine (LISTEN=, WORKERS=, DATA=)
	@go build -o $(TOOLS)/cluster ./internal/cmd/cluster
	@exec $(TOOLS)/cluster $(if $(LISTEN),-listen '$(LISTEN)') $(if $(WORKERS),-workers '$(WORKERS)') $(if $(DATA),-data '$(DATA)')

test: servers ## Run every test with the race detector, installing the servers that they need
	@scripts/install-server postgresql
	@scripts/install-server openssl
	@scripts/install-server chromium
	@scripts/install-server promtool
	go test -race -timeout 40m ./...

test-quick: ## Run the tests of the engine, the expressions and the nodes, which need no server
	go test -skip '$(NEED_SERVERS)' ./pkg/engine/... ./pkg/model/... ./pkg/expr/... ./pkg/node/... ./pkg/nodes/... ./test/conformance

bench: build servers ## Measure how Belay scales; over an hour (SCENARIOS= for some)
	go run ./internal/cmd/bench -bin '$(CURDIR)/bin' $(SCENARIOS)

compare: build servers ## Measure Belay beside Restate, DBOS and n8n; needs Node.js 24 and strace (SCENARIOS= for some)
	@scripts/install-server postgresql
	scripts/install-peers $(TOOLS)
	go -C $(PEERS) build -o $(TOOLS)/peers .
	go run ./internal/cmd/bench -bin '$(CURDIR)/bin' -peers $(TOOLS)/peers -restate $(TOOLS)/restate-server -n8n $(TOOLS)/n8n-server \
		$(or $(SCENARIOS),peers cloud scripts delegation agents)

test-n8n: servers ## Compare delegated nodes with a real n8n on this machine (N8N_URL=, N8N_API_KEY=)
	go test -tags n8n$(if $(N8N_KILL),$(comma)n8nkill) -count 1 -timeout 30m ./test/delegation

chaos: servers ## Run every fault test on real processes, the clustered set-ups included
	go test -tags chaos -count 1 -timeout 40m ./test/chaos

dist: ## Write release archives and their checksums to dist/ (VERSION=, PLATFORMS=)
	GOFLAGS="$$(go env GOFLAGS) $(DIST_FLAGS)" scripts/dist '$(VERSION)' $(PLATFORMS)

check-manifests: ## Try deploy/k8s on a real API server; needs etcd, kube-apiserver and kubectl
	go run ./internal/cmd/checkmanifests deploy/k8s/base deploy/k8s/keda deploy/k8s/production

verify: $(LINTER) $(BUF) $(PROTOC_GEN_GO) ## Check format, lint, imports, modules and generated files
	go vet ./...
	golangci-lint run
	cd $(PEERS) && golangci-lint run && go mod tidy -diff
	scripts/check-imports
	cd proto && buf lint
	go mod tidy -diff
	@before=$$(cat $$(find $(GENERATED) -type f | sort) | cksum); $(MAKE) -s generate; \
	[ "$$before" = "$$(cat $$(find $(GENERATED) -type f | sort) | cksum)" ] || { echo 'generated files were out of date; commit what `make generate` wrote'; exit 1; }

generate: $(BUF) $(PROTOC_GEN_GO) ## Regenerate the protobuf code and the reference pages
	cd proto && buf generate
	go run ./internal/cmd/reference docs

servers: $(NATS_SERVER)
	@scripts/install-server redis

$(NATS_SERVER):
	GOBIN=$(TOOLS) go install github.com/nats-io/nats-server/v2@$(call version_of,github.com/nats-io/nats-server/v2)
$(PROTOC_GEN_GO):
	GOBIN=$(TOOLS) go install google.golang.org/protobuf/cmd/protoc-gen-go@$(call version_of,google.golang.org/protobuf)
$(BUF):
	GOBIN=$(TOOLS) go install github.com/bufbuild/buf/cmd/buf@v1.75.0
$(LINTER):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
