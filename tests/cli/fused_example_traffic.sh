# shellcheck shell=bash
# The fused Harris example, on bytes, requests at most 1.5 times its input and output.
need_standin
examples=$HEDDLE_SOURCE/examples/image
cat >main.c <<'END'
#include "filter.h"
int main(void) { filter(512, 512, calloc(512, 512), calloc(512, 512)); }
END
heddle cc -O1 -march=native -I "$examples" main.c "$examples/harris.c" -lm -o harris
on_standin env HEDDLE_DEVICE=cuda STANDIN_REPORT=report.json ./harris
ratio=$(jq '[.kernels[] | .global_load_bytes + .global_store_bytes] | add / (2 * 512 * 512)' report.json)
echo "$ratio times its input and output"
expect_equal "$(jq -n "$ratio >= 1 and $ratio <= 1.5")" true
