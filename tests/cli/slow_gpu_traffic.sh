# shellcheck shell=bash
# The traffic of a whole 1024 x 1024 x 1024 product, and the other kernels in doubles.
need_standin
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

judge product 1024 1024
expect_true "$(total global_load_bytes) <= 2 * 4 * 1024 * 1024 * 1024 / 48"
for name in axpy transpose total rows columns both_ways stencil; do
    judge "$name" 1024 1 -DREAL=double
done
expect_fewer_bytes_by_time_tiles 512 242 -DREAL=double
