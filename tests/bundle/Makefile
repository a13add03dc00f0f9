# Heddle's GPU bundle. `make` runs the CUDA tests and then times the kernels. It needs an NVIDIA
# GPU, nvcc and cc; STANDIN_FOLDER=DIR tries it on the stand-in driver, which gives no times.

JOBS ?= $(shell nproc)
TARGET = $(if $(STANDIN_FOLDER),standin,gpu)
RUNTIME = $(if $(wildcard objects/$*/*.cu.o),libheddle_cuda.a) libheddle_runtime.a -fopenmp -lm -ldl
CASES = $(notdir $(wildcard objects/*))
BENCHMARKS = $(basename $(wildcard benchmarks/*.o))
MEASURE = $(if $(STANDIN_FOLDER),LD_LIBRARY_PATH=$(STANDIN_FOLDER)) HEDDLE_DEVICE=cuda ./measure

.PHONY: all tests times tuned benchmarks
all:
	@$(MAKE) --no-print-directory --keep-going tests times $(if $(STANDIN_FOLDER),,tuned benchmarks)

tests:
	@rm -rf results
	@$(MAKE) --no-print-directory -j $(JOBS) $(CASES:%=results/%)
	@cat results/* | awk '/^passed$$/ { passed++ } /^failed$$/ { failed++ } /^skipped$$/ { skipped++ } \
	    END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; exit failed || !passed }'

results/%: programs/%
	@mkdir -p results
	@timeout 120 ./check-program --targets=$(TARGET) --program=$< $$(cat objects/$*/case) >$@ 2>&1; \
	case $$? in 0) echo passed >>$@;; 77) echo skipped >>$@;; \
	    *) sed 's|^|$*: |' $@; printf '\nfailed\n' >>$@;; esac

.PRECIOUS: programs/%
programs/%: objects/%
	@mkdir -p programs
	@$(if $(wildcard objects/$*/*.cpp.o objects/$*/*.cu.o),c++,cc) objects/$*/*.o $(RUNTIME) -o $@

times: measure naive.ptx data.ptx
	@$(MEASURE) >untuned.txt; status=$$?; cat untuned.txt; exit $$status

# The first call of each kernel checks and times all its candidates, and the rest use the best.
tuned: times
	@HEDDLE_TUNE=kernels.tune $(MEASURE) >tuned.txt 2>tuning.txt
	@! grep 'left out' tuning.txt
	@paste untuned.txt tuned.txt | awk -F '\t' '/ ms/ { split($$1, before, " "); split($$2, after, " "); \
	    printf "%-20s tuned %9.3f ms; untuned takes %.2f times as long\n", before[1], after[5], before[5] / after[5] }'

benchmarks:
	@$(if $(BENCHMARKS),$(MAKE) --no-print-directory -s -j $(JOBS) $(BENCHMARKS) && ./time-benchmarks)

# It repeats for a second, so that the start of the device does not count.
bench.o: bench.c
	@cc -O2 -DENOUGH_SECONDS=1 -c $< -o $@

$(BENCHMARKS): %: %.o bench.o
	@cc $^ libheddle_runtime.a -fopenmp -lm -ldl -o $@

measure: measure.c kernels.o optimised/naive.cu
	@nvcc -O2 -w -arch=sm_75 measure.c optimised/naive.cu kernels.o libheddle_runtime.a -lgomp -lcublas -lcuda -o $@

%.ptx: %.cu
	@nvcc -ptx $< -o $@
