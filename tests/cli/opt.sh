# heddle opt: results in both languages, the dialect's arguments, unchanged kernels and errors.
# shellcheck source=tests/naive/compare.sh
source "$HEDDLE_SOURCE/tests/naive/compare.sh"

opt_flags=
compare_product cl
compare_barriers cl
compare cu transpose 'float *, float *' 'a, b' 211 307
# A flat index becomes a product's two loops, and an extent that ends within a row still works.
compare cl flat_product "$three, int, int" 'a, b, c, 67, 73' 4900 1
compare cl flat_product "$three, int, int" 'a, b, c, 67, 73' 4001 1
expect_text output/flat_product.cl '__local float'
expect_text output/matmul.cl '__local float'
# Values cross its barriers on chip, so it is one kernel and takes no memory.
expect_text output/smooth.cl '__local float'
expect_no_text output/smooth_launch.c '= heddle_take('
expect_no_text output/smooth.cl kernel1
expect_text output/tree_sum_launch.c 'if (0 < turns)'

heddle opt -cuda=cuda1_3 --merge0=32:4 -merge1=2:8 -output='out put' -temp=steps "$naive/kernels/matmul.c" 2>messages
expect_text messages 'warning: cuda1_3'
expect_text 'out put/matmul.cu' '#define blockDimX 128'
expect_text 'out put/matmul.cu' '#define merger_y 8'
expect_text steps/matmul.2-plan.txt 'contract'

cat >plain.cu <<'END'
__global__ void count(const int *keys, int *bins) {
    atomicAdd(&bins[keys[blockIdx.x * blockDim.x + threadIdx.x]], 1); // The author's own words
}
END
heddle opt plain.cu 2>messages
expect_text messages "plain.cu:1:17: warning: 'count' is unchanged, since it uses atomics"
expect_text output/plain.cu "// The author's own words"
heddle opt -outtype=cl plain.cu 2>messages
cc -std=c99 -Wall -Werror -Wno-unused-variable -c output/plain_launch.c
expect_failure 'would overwrite' heddle opt -output=. plain.cu

printf '__global__ void broken(float *a) {\n\ta[idx] = missing;\n}\n' >broken.cu
expect_failure "broken.cu:2:11: error: use of undeclared identifier 'missing'" heddle opt broken.cu
expect_text stderr $'\t         ^'
[[ ! -e output/broken.cu ]] || fail "an invalid kernel gave output"
expect_failure 'takes X:Y' heddle opt -merge0=4 plain.cu
expect_failure "did you mean 'vectorization'" heddle opt -vectorisation plain.cu
