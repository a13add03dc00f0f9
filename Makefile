# The front door. CMake does the building; `make help` lists the targets.

BUILD ?= build
JOBS ?= $(shell nproc)
SANITIZED = $(BUILD)/sanitized
CTEST = ctest --output-on-failure --no-tests=error -j $(JOBS)

.NOTPARALLEL:
.PHONY: all demo test test-all bench gpu-bundle package lint format clean help with-tests sanitized

all: ## Build build/heddle
	@scripts/setup build
	@scripts/build $(BUILD) -DHEDDLE_TESTS=OFF

demo: all ## Time an example under cc and under Heddle
	@scripts/demo $(BUILD)

test: lint sanitized ## Lint, then the quick tests, also under ASan and UBSan
	$(CTEST) --test-dir $(SANITIZED) -LE slow
	QUICK_TESTS=1 $(CTEST) --test-dir $(BUILD) -LE slow

test-all: lint sanitized ## The same with the long sweeps and the long fuzzer run
	@scripts/setup browser package
	$(CTEST) --test-dir $(SANITIZED)
	$(CTEST) --test-dir $(BUILD)

bench: all ## Compare with gcc, Polly, OpenBLAS, Halide and OpenCV
	@scripts/setup bench
	python3 bench/run.py --heddle $(BUILD)/heddle
	python3 bench/overheads.py --heddle $(BUILD)/heddle
	scripts/bench-images $(BUILD)
	python3 bench/images/long_pipeline.py --heddle $(BUILD)/heddle

gpu-bundle: with-tests ## Write a folder that tests and times Heddle's kernels on a GPU machine
	@scripts/gpu-bundle $(BUILD) $(BUILD)/gpu-bundle

package: all ## Write a Debian package into the build folder
	@scripts/setup package
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

lint: with-tests ## Run clang-format, clang-tidy, shellcheck, ruff and mypy
	@scripts/lint $(BUILD)

format: ## Format the C and Python sources in place
	@scripts/lint --fix $(BUILD)

clean: ## Remove everything that was built
	rm -rf $(BUILD)

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 12

with-tests:
	@scripts/setup build test
	@scripts/build $(BUILD) -DHEDDLE_TESTS=ON

sanitized: with-tests
	@scripts/build $(SANITIZED) -DHEDDLE_SANITIZE=ON -DCMAKE_BUILD_TYPE=Debug
