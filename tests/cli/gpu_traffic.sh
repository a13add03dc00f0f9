# shellcheck shell=bash
# The tuned kernels spill nothing, use their sectors, avoid bank conflicts, and request the bytes
# that `heddle explain` predicts.
need_standin
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

for name in axpy transpose total rows columns both_ways; do
    judge "$name" 512 1
done

judge stencil 512 1
expect_true "$(total global_load_bytes) <= 1.5 * 4 * 512 * 512"

judge corners 512 1
expect_true "$(total global_load_bytes) + $(total global_store_bytes) <= 1.5 * 8 * 512 * 512"

judge running 512 1

expect_fewer_bytes_by_time_tiles 512 50

# Side 1024 takes the small tiles on the stand-in's 132 processors, and side 1536 the large ones.
judge product 1024 32
expect_true "$(total global_load_bytes) <= 2 * 4 * 1024 * 1024 * 32 / 48"
run 1536 16
expect_equal "$(main_routine 'name | sub(".*_"; "")')" 128x128x16
expect_true "$(main_routine sector_efficiency) >= 0.85 && $(main_routine worst_bank_conflict) <= 2"
judge product 1152 8 -DREAL=double
expect_equal "$(main_routine 'name | sub(".*_"; "")')" 128x64x8
