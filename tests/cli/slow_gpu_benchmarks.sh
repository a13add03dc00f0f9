# shellcheck shell=bash
# At sm_90 no kernel of a benchmark spills or has more than a two-way bank conflict. Each benchmark's
# affine accesses use 85% of the sectors that they touch, and it requests the bytes that
# `heddle explain` predicts, within 10%; docs/gpu.md lists the exceptions. BENCHMARKS is a pattern
# that picks some of them.
need_standin
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

bench=$HEDDLE_SOURCE/bench
# These differ from another case only in their size, or in an order that planning undoes.
repeats='@|-cached$|gemm-(ikj|j..|k..)$|^sgemm-.t'
# The functions that make a benchmark's data and sum up its results.
untimed='^(main|symmetric_matrix|summarise)_'

cc -O1 -DENOUGH_SECONDS=1e-9 -c "$bench/bench.c" "$HEDDLE_SOURCE/tests/cli/gpu/small_sizes.c"

# The side that large sizes are cut to. Pixels of three bytes need a multiple of three, and at 256
# the one pass that scales LDL's columns is a far larger part of the work than in the benchmark.
small_side() {
    case $kernel_name in
    blur-rgb) echo 384 ;;
    ldl-right) echo 512 ;;
    *) echo 256 ;;
    esac
}

# What small_sizes.c then makes of the benchmark's sizes.
small_values() {
    case $kernel_name in
    convolution) echo outputs=64,inputs=10,n=64 ;;
    gram-schmidt-*) echo m=256,n=256 ;;
    blur-rgb) echo bytes_in_row=384,height=384 ;;
    *-bytes | histogram | escape-times) echo width=256,height=256 ;;
    dgemm-small) echo m=64,n=64,depth=64 ;;
    dgemm-shallow) echo m=256,n=256,depth=10 ;;
    dgemm-narrow) echo m=256,n=10,depth=256 ;;
    ?gemm-*) echo m=256,n=256,depth=256 ;;
    diffusion-1d) echo n=16384,steps=64 ;;
    diffusion-3d) echo n=64,steps=10 ;;
    diffusion-2d-* | gauss-seidel | red-black | waves-*) echo n=256,steps=10 ;;
    axpy | dot | argmax | transpose*) echo side=256 ;;
    *) echo "n=$(small_side)" ;;
    esac
}

# build_benchmark SOURCE FLAG...: unless it is the one that was built last.
build_benchmark() {
    [[ ${built:-} != "$*" ]] || return 0
    built=$*
    heddle explain -march=native --gpu-arch=sm_90 -I "$bench" "$@" >explained
    expect_equal "$(grep 'spills [1-9]' explained || true)" ""
    heddle cc -O1 -march=native -I "$bench" "$@" bench.o small_sizes.o -lm -o benchmark \
        -Wl,--wrap=bench_size,--wrap=bench_setting
}

# predict SOURCE FLAG...: leaves the prediction of each region in `predicted`.
predict() {
    [[ ${foreseen:-} != "$* $(small_values)" ]] || return 0
    foreseen="$* $(small_values)"
    heddle explain -march=native -I "$bench" --devices=1 "--values=$(small_values)" "$@" >predicted
}

# A convolution's rows of input start within their halo, so the sector at their edge is set aside.
sectors_used() {
    local touched=.sectors
    [[ $kernel_name != convolution ]] || touched='.sectors - .edge_sectors'
    measure "(map(.sectors * .sector_efficiency) | add) / (map($touched) | add)"
}

# The bytes that `predicted` gives the regions that ran, which are known by their function.
predicted_total() {
    local ran
    ran=$(measure 'map(.name | sub("_kernel.*"; "")) | unique | join(" ")')
    awk -v "ran= $ran " '
        / one call in / { split($1, place, ":"); sub(",", "", $5); region = " " $5 "_" place[2] " " }
        /^  threads request / && index(ran, region) { total += $3 }
        END { printf "%.0f", total }' predicted
}

for source in "$bench"/programs/*.c; do
    while read -r _ _ kernel_name settings; do
        [[ ! $kernel_name =~ $repeats && $kernel_name =~ ${BENCHMARKS:-.} ]] || continue
        mapfile -t flags < <(xargs -n 1 <<<"$settings" | grep '^-' || true)
        mapfile -t variables < <(xargs -n 1 <<<"$settings" | grep '^[A-Z]' || true)
        variables+=("SMALL_SIDE=$(small_side)")
        build_benchmark "$source" "${flags[@]}"
        env "${variables[@]}" HEDDLE_DEVICE=off BENCH_SAVE=expected ./benchmark >/dev/null
        on_standin env "${variables[@]}" HEDDLE_DEVICE=cuda BENCH_EXPECT=expected \
            STANDIN_REPORT=all.json ./benchmark >/dev/null
        jq --arg untimed "$untimed" '.kernels | map(select(.name | test($untimed) | not))' all.json >report.json
        requested=$(($(total global_load_bytes) + $(total global_store_bytes)))
        echo "$kernel_name: $(sectors_used) of sectors, $requested bytes"
        expect_true "$(sectors_used) >= 0.85"
        expect_true "$(measure 'map(.worst_bank_conflict) | max') <= 2"
        expect_equal "$(total local_bytes)" 0
        # Only its data says how long a sparse matrix's rows are.
        [[ $kernel_name != sparse-rows ]] || continue
        predict "$source" "${flags[@]}"
        echo "$kernel_name: $(predicted_total) bytes predicted"
        expect_true "($(predicted_total) / $requested - 1) ^ 2 <= 0.01"
    done < <(grep '^// case:' "$source")
done
