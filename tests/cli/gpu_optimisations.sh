# shellcheck shell=bash
# Each GPU optimisation is named by `explain`, has its effect, and leaves the results alone.
need_standin
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

# gains OPTIMISATION FILTER FACTOR NAME N [DEPTH]: a measure is FACTOR times worse without it.
gains() {
    local optimisation=$1 filter=$2 factor=$3 name=$4 with
    shift 4
    explain "$name"
    expect_text explained "[${optimisation%%,*}]"
    build "$name"
    run "$@"
    with=$(measure "$filter")
    build "$name" "--disable=$optimisation"
    run "$@"
    expect_true "$(measure "$filter") >= $factor * $with"
}

# shows OPTIMISATION TEXT NAME [FLAG...]: the CUDA code has this text only with it.
shows() {
    local optimisation=$1 text=$2
    shift 2
    explain "$@"
    expect_text explained "[$optimisation]"
    emit cuda "$@"
    expect_text emitted "$text"
    emit cuda "$@" "--disable=$optimisation"
    expect_no_text emitted "$text"
}

gains gpu-coalesce 'map(.sectors) | add' 4 transpose 128
gains gpu-vectorise 'map(.warp_instructions) | add' 2 axpy 128
gains gpu-stage 'map(.global_load_bytes) | add' 15 stencil 128
gains gpu-merge 'map(.shared_bytes) | add' 3 product 128 32
gains gpu-reduce,gpu-cooperate 'map(.sectors) | add' 3 rows 256
gains gpu-split-sum '1 / (map(.launches) | add)' 2 total 256
gains gpu-cooperate 'map(.sectors) | add' 3 rescale 256 32

gains gpu-constant 'map(.global_load_bytes) | add' 1.5 masked 130
gains gpu-time-tile 'map(.launches) | add' 3 steps 64 34
gains gpu-wave-tile 'map(.launches) | add' 30 table 130
gains gpu-panels 'map(.sectors) | add' 5 table 130
gains gpu-stage-loose 'map(.global_load_bytes) | add' 2 wrapped 128
gains gpu-fields 'map(.sectors) | add' 3 fields 128

shows gpu-read-only 'const float *__restrict__ a' transpose
shows gpu-shuffle __shfl_xor_sync total
shows gpu-bins '__shared__ float c_bins' histogram
shows gpu-both-ways _bands16 both_ways
shows gpu-prefetch 'buffer ^ 1' product
shows gpu-block-order 'int top' product
shows gpu-async-copy cp.async product -DREAL=double --explore
shows gpu-mma mma.sync product -DREAL=double --explore

# A 64-wide warp is 8 x 8 threads of a product, and a group of a row's sum.
emit opencl product --gpu-arch=gfx90a
expect_text emitted 'int warp = thread / 64'
emit opencl rows --gpu-arch=gfx90a
expect_text emitted 'Groups of 64 threads'
for name in product rows transpose; do
    build "$name" --gpu-arch=gfx90a
    run 70 20
done
