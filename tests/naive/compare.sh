# Sourced by the tests of `heddle opt`.
naive=$HEDDLE_SOURCE/tests/naive

# compare LANGUAGE NAME PARAMETERS ARGUMENTS WIDTH HEIGHT [EXPECT]; $opt_flags are given to heddle opt.
compare() {
    local language=$1 name=$2
    local flags=("-DLAUNCH=${name}_launch" "-DPARAMETERS=$3" "-DARGUMENTS=$4" "-DWIDTH=$5" "-DHEIGHT=$6"
        -I. -O1 -w ${7:+"-DEXPECT=$7"})
    # shellcheck disable=SC2086,SC2154
    heddle opt "-outtype=$language" $opt_flags "$naive/kernels/$name.c"
    echo 'extern int idx, idy, globalDimX;' >names.h
    cc -O1 -w -c -include names.h -D__global__= -D__kernel= -D__global= '-D__syncthreads()=' \
        -DTHREADS=1 '-Dtidx=idx % 8' '-Dbidy=(idy / 4)' "-D$name=reference" "$naive/kernels/$name.c" -o reference.o
    if [[ $language == cl ]]; then
        cc "${flags[@]}" "-DOUTPUT=\"output/${name}_launch.c\"" "$naive/compare.c" reference.o -lOpenCL -o compare
        expect_equal "$name: $(./compare <"output/$name.cl")" "$name: ok"
    else
        heddle cc --disable=cuda-raise "${flags[@]}" "-DOUTPUT=\"output/$name.cu\"" reference.o \
            -x cu "$naive/compare.c" -o compare 2>messages || fail "$(cat messages)"
        expect_equal "$name: $(HEDDLE_DEVICE=cpu ./compare)" "$name: ok"
    fi
}

three='float *, float *, float *'

compare_product() {
    compare "$1" matmul "$three, int" 'a, b, c, 67' 131 73
}

compare_barriers() {
    compare "$1" tree_sum 'float *' 'a' 10007 1 \
        'for (int n = WIDTH; n > 1; n = (n + 1) / 2) for (int i = 0; i < n / 2; i++) a[i] += a[i + (n + 1) / 2]'
    compare "$1" smooth "$three" 'a, b, c' 4099 1 \
        'for (int i = 0; i < WIDTH; i++) b[i] = a[i] * a[i] + 1; for (int i = 0; i < WIDTH; i++) c[i] = b[i ? i - 1 : 0] + b[i < WIDTH - 1 ? i + 1 : i] + a[i] * a[i]'
    compare_shift "$1" 1009
}

compare_shift() {
    compare "$1" shift 'float *, int' 'a, 3' "$2" 1 \
        'for (int s = 0; s < 3; s++) for (int i = WIDTH; i > 0; i--) a[i] = a[i - 1]'
}

# The kernel's own globalDimX is its width, which gets a value for each run.
compare_reduction() {
    local opt_flags="$opt_flags -DTHREADS=$2" rows=$(($2 * 5))
    compare "$1" reduction 'float *, float *, int' "a, b, $rows" "$2" 1 \
        'for (int i = 0; i < WIDTH; i++) b[i] = 0; for (int i = 0; i < 5 * WIDTH; i++) b[i % WIDTH] += a[i]; for (int n = WIDTH / 2; n; n /= 2) for (int i = 0; i < n; i++) b[i] += b[i + n]'
}

compare_others() {
    compare_shift "$1" 5003
    compare_reduction "$1" 8192
    compare_reduction "$1" 9973
    compare "$1" convolution "$three, int, int" 'a, b, c, 7, 11' 101 43
    compare "$1" matmul_opencl "$three, int" 'a, b, c, 59' 71 137
    compare "$1" matrix_vector "$three, int" 'a, b, c, 640' 1009 1
    compare "$1" outer_product "$three" 'a, b, c' 1013 37
    compare "$1" regional_maximum 'float *, float *' 'a, b' 701 53
    compare "$1" transpose 'float *, float *' 'a, b' 211 307
    compare "$1" transposed_matrix_vector "$three, int" 'a, b, c, 331' 1511 1
    compare "$1" block_offsets 'float *' 'a' 61 19
}
