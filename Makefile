# Go needs some variables to build against libtorch. This sets them, and fetches
# libtorch the first time. For go commands of your own, run the same line.
WITH_TORCH = vars=$$(models/torch/setup/env.sh) && eval "$$vars" &&

# Tiny models gain nothing from threads, and packages are tested side by side.
TEST = OMP_NUM_THREADS=1 go test -timeout 20m

# A module of its own, which may use only what reask exports.
OUTSIDE = experiments/extension

# The folders that have Python.
PYTHON = bench cmd/reask/testdata experiments/python internal/openai/llamacpp models/httpapi pipelines/export/card runners/gpu

GO_LINTER = github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
DOCKERFILE_LINTER = dockerfile-utils@0.16.3
CACHE = $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/reask
TOOLS = $(CACHE)/tools

IMAGE = reask-worker
LIBTORCH_VERSION = $(shell sed -n 's/^version=//p' models/torch/setup/env.sh)
BEAM_VERSION = $(shell sed -n 's|.*apache/beam/sdks/v2 v||p' go.mod)
GPU_TORCH = 2.11.0
GPU_PYTHON = $(CACHE)/torch-wheel-$(GPU_TORCH)/bin

PREFIX = /usr/local
DIST = out/dist
KEYWORDS = out/keywords
VERSION = $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PACKAGE = reask-$(VERSION)-linux-amd64

.PHONY: build install dist demo keywords test docs parity acceptance bench bench-models bench-search bench-serve bench-commands bench-scale lint images image-cpu image-cuda gpu-checks gpu-checks-on-cpu clean

build:
	@$(WITH_TORCH) go build -ldflags=-X=main.release=$(VERSION) -o bin/reask ./cmd/reask

install:
	cmd/reask/install.sh "$(DESTDIR)$(PREFIX)" $(VERSION)

# An archive that runs wherever it is unpacked.
dist:
	rm -rf "$(DIST)/$(PACKAGE)"
	cmd/reask/install.sh "$(DIST)/$(PACKAGE)" $(VERSION)
	tar -C "$(DIST)" --owner=0 --group=0 -I 'gzip -3' -cf "$(DIST)/$(PACKAGE).tar.gz" "$(PACKAGE)"
	rm -rf "$(DIST)/$(PACKAGE)"

demo: build
	bin/reask run experiments/demo.yaml --out out/demo

# Tiny models only: no hub, Python or real data needed. A workspace needs a few more modules than reask alone,
# and the test that builds the manual's Go example in one downloads nothing, so the first line fetches them.
test:
	@cd $(OUTSIDE) && go list -deps reask/models/exported >/dev/null
	@$(WITH_TORCH) $(TEST) ./... && cd $(OUTSIDE) && $(TEST) ./...

# Writes the manual's tables of keys and flags from the code. "make test" fails while they are stale.
docs:
	@$(WITH_TORCH) $(TEST) ./pipelines/config ./cmd/reask -run 'TheManuals.*AreThoseOfTheCode' -rewrite-manual

# Against transformers, PyTorch, sacrebleu and rouge-score. Installs them and downloads models.
parity:
	@$(WITH_TORCH) go test -tags acceptance -count=1 -p 1 -timeout 1h -run Parity ./...

# Parity, and the long checks with real models.
acceptance:
	@$(WITH_TORCH) go test -tags acceptance -count=1 -p 1 -timeout 3h -v -run 'Parity|Acceptance' ./...

# Trains the built-in keywords again, from the public data in REASK_TEST_DATA. Build again to embed them.
keywords: build
	go run ./experiments/keywords "$(REASK_TEST_DATA)" $(KEYWORDS)/sets
	cp experiments/keywords/*.yaml $(KEYWORDS)
	OMP_NUM_THREADS=1 bin/reask run $(KEYWORDS)/builtin.yaml --out $(KEYWORDS)/builtin --device cpu
	rm -rf $(KEYWORDS)/release
	bin/reask export builtin --from $(KEYWORDS)/builtin --out $(KEYWORDS)/release
	cp $(addprefix $(KEYWORDS)/release/builtin/,keywords.json model.safetensors) models/rewriter/keywords/builtin

# Each installs its peers.
bench: bench-models bench-search bench-serve

# Against transformers behind FastAPI.
bench-serve: build
	@$(WITH_TORCH) go build -o bin/ ./bench/serve
	@bin/serve $(BENCH)

# Against bm25s and sentence-transformers.
bench-search:
	@$(WITH_TORCH) go build -o bin/ ./bench/search ./bench/embed
	@bin/search
	@bin/embed

# Against transformers, TRL, peft, llama.cpp, CTranslate2 and ONNX Runtime. BENCH=--help lists its flags.
bench-models:
	@$(WITH_TORCH) go build -o bin/speed ./bench/speed
	@bin/speed $(BENCH)

# Time and memory of every command, on a small and a large input.
bench-commands: build
	@python3 bench/commands/commands.py bin/reask "$(REASK_TEST_DATA)" out/bench-commands

# Time and memory of each stage on up to 840,000 questions.
bench-scale:
	@$(WITH_TORCH) go build -o bin/scale ./bench/scale
	@bin/scale $(BENCH)

lint:
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	@$(WITH_TORCH) go vet ./... && go vet -tags acceptance ./... && go vet models/torch/setup/unzip.go
	@GOBIN=$(TOOLS) go install $(GO_LINTER)
	@$(WITH_TORCH) $(TOOLS)/golangci-lint run && cd $(OUTSIDE) && go vet ./... && $(TOOLS)/golangci-lint run
	@test -x $(TOOLS)/python/bin/mypy || { python3 -m venv $(TOOLS)/python && $(TOOLS)/python/bin/pip install --quiet ruff mypy; }
	@$(TOOLS)/python/bin/ruff check $(PYTHON)
	@$(TOOLS)/python/bin/mypy --disallow-untyped-defs --ignore-missing-imports $(PYTHON)
	@for file in runners/image experiments/nightly; do npx --yes --quiet $(DOCKERFILE_LINTER) lint $$file/Dockerfile || exit 1; done

# Worker images, tagged $(IMAGE):cpu and $(IMAGE):cuda.
images: image-cpu image-cuda

image-cpu image-cuda: image-%:
	docker build --platform linux/amd64 --tag $(IMAGE):$* --build-arg FLAVOUR=$* \
		--build-arg LIBTORCH_VERSION=$(LIBTORCH_VERSION) --build-arg BEAM_VERSION=$(BEAM_VERSION) runners/image

# For a GPU machine that has PyTorch $(GPU_TORCH), but no Go and no network. It packs data from REASK_TEST_DATA.
gpu-checks:
	runners/gpu/pack.sh $(GPU_TORCH) out/gpu-checks

# Tries those checks here at a small size, with the PyTorch that they were built against.
gpu-checks-on-cpu: gpu-checks
	$(GPU_PYTHON)/pip install --quiet transformers peft pyarrow
	for part in right fast chat; do PATH="$(GPU_PYTHON):$$PATH" out/gpu-checks/check.sh $$part cpu || exit 1; done

clean:
	rm -rf bin
