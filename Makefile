# Go needs some variables to build against libtorch. This sets them, and fetches
# libtorch the first time. For go commands of your own, run the same line.
WITH_TORCH = vars=$$(models/torch/setup/env.sh) && eval "$$vars" &&

# Tiny models gain nothing from threads, and packages are tested side by side.
TEST = OMP_NUM_THREADS=1 go test

GO_LINTER = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
TOOLS = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/reask/tools

.PHONY: build demo test parity acceptance lint clean

build:
	@$(WITH_TORCH) go build -o bin/reask ./cmd/reask

demo: build
	bin/reask run experiments/demo.yaml --out out/demo

# Tiny models only: no hub, Python or real data needed.
test:
	@$(WITH_TORCH) $(TEST) ./...

# Against transformers, PyTorch, sacrebleu and rouge-score. Installs them and downloads models.
parity:
	@$(WITH_TORCH) go test -tags acceptance -count=1 -p 1 -timeout 1h -run Parity ./...

# Parity, and the long checks with real models.
acceptance:
	@$(WITH_TORCH) go test -tags acceptance -count=1 -p 1 -timeout 2h -v -run 'Parity|Acceptance' ./...

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	@$(WITH_TORCH) go vet ./... && go vet -tags acceptance ./... && go vet models/torch/setup/unzip.go
	@GOBIN=$(TOOLS) go install $(GO_LINTER)
	@$(WITH_TORCH) $(TOOLS)/golangci-lint run
	@test -x $(TOOLS)/python/bin/mypy || { python3 -m venv $(TOOLS)/python && $(TOOLS)/python/bin/pip install --quiet ruff mypy; }
	@$(TOOLS)/python/bin/ruff check bench
	@$(TOOLS)/python/bin/mypy --disallow-untyped-defs --ignore-missing-imports bench

clean:
	rm -rf bin
