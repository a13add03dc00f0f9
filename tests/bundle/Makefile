# Heddle's GPU bundle. `make` runs the CUDA tests and then times the kernels. It needs an NVIDIA
# GPU, nvcc and cc; STANDIN_FOLDER=DIR tries it on the stand-in driver, which gives no times.

JOBS ?= $(shell nproc)
TARGET = $(if $(STANDIN_FOLDER),standin,gpu)
RUNTIME = $(if $(wildcard objects/$*/*.cu.o),libheddle_cuda.a) libheddle_runtime.a -fopenmp -lm -ldl
CASES = $(notdir $(wildcard objects/*))

.PHONY: all tests times
all:
	@$(MAKE) --no-print-directory --keep-going tests times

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
	@$(if $(STANDIN_FOLDER),LD_LIBRARY_PATH=$(STANDIN_FOLDER)) HEDDLE_DEVICE=cuda ./measure

measure: measure.c kernels.o optimised/naive.cu
	@nvcc -O2 -w -arch=sm_75 measure.c optimised/naive.cu kernels.o libheddle_runtime.a -lgomp -lcublas -lcuda -o $@

%.ptx: %.cu
	@nvcc -ptx $< -o $@
