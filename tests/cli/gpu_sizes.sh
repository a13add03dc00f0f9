# shellcheck shell=bash
# --sizes sets tiles, blocks and grids, and refuses what no device would launch.
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

# refuses TEXT NAME SIZES
refuses() {
    expect_failure "$1" build "$2" "--sizes=$3"
    [[ ! -e kernel ]]
}

refuses 'limit is 1024 threads per block' axpy '{ kernel[i] -> block[64,32] }'
refuses 'the limit is 65535' axpy '{ kernel[i] -> grid[70000,1] }'
refuses 'limit of shared memory per block is 49152' product '{ kernel[i] -> tile[128,128,64] }'
refuses 'limit of shared memory per block is 49152' stencil '{ kernel[i] -> tile[128,128] }'
refuses 'limit in registers' product '{ kernel[i] -> tile[256,256]; kernel[i] -> block[8,8] }'
refuses "multiple of the block's 7" product '{ kernel[i] -> tile[32,32]; kernel[i] -> block[7,8] }'
refuses 'must be from 1 to' axpy '{ kernel[0] -> block[0] }'
refuses 'one block' axpy '{ kernel[0] -> block[n] : 0 < n < 9 }'
refuses 'tile[...], block[...] or grid[...]' axpy '{ kernel[0] -> warp[2] }'
refuses 'cannot read --sizes' axpy 'kernel 0: 32'

cat >moments.c <<'EOF'
double moments(int n, const double *x)
{
    double a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0;
    for (int i = 0; i < n; i++)
        a += x[i], b += x[i] + 1, c += x[i] + 2, d += x[i] + 3, e += x[i] + 4, f += x[i] + 5,
            g += x[i] + 6;
    return a * b * c * d * e * f * g;
}
EOF
expect_failure 'limit of shared memory per block is 49152' \
    heddle cc -c moments.c '--sizes={ kernel[i] -> block[1024] }'

need_standin

# takes NAME SIZES ROUTINE
takes() {
    build "$1" "--sizes=$2"
    run 75 21
    expect_text report.json "$3"
}

takes product '{ kernel[i] -> tile[24,40,6]; kernel[i] -> block[6,5] }' 24x40x6_sized
takes stencil '{ kernel[i] -> tile[9,20]; kernel[i] -> block[3,10] }' tile9x20
takes axpy '{ kernel[i] -> tile[96]; kernel[i] -> block[48]; kernel[i] -> grid[3] }' map48x2
takes rows '{ kernel[i] -> block[64] }' rows64
takes axpy '{ kernel[i] -> block[48] : i > 100 }' map256x4
