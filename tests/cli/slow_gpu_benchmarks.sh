# shellcheck shell=bash
# No kernel of a benchmark spills at sm_90 or has more than a two-way bank conflict, and each
# benchmark uses 85% of the sectors that it touches, but for the kinds that docs/gpu.md lists.
need_standin
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

bench=$HEDDLE_SOURCE/bench
wavefronts='intervals.*|edit-distance|local-alignment|gauss-seidel'
panels='cholesky-right|ldl-right|lu-.*|paths-.*'
spaced='n-body-structs|fourier|red-black|sparse-rows|symm'
shifted='.*-bytes|blur-rgb|convolution|waves-2d-single'
excused="^($wavefronts|$panels|$spaced|$shifted)\$"
# These differ from another case only in their size, or in an order that planning undoes.
repeats='@|-cached$|gemm-(ikj|j..|k..)$|^sgemm-.t'

cc -O1 -DENOUGH_SECONDS=1e-9 -c "$bench/bench.c" "$HEDDLE_SOURCE/tests/cli/gpu/small_sizes.c"

# build_benchmark SOURCE FLAG...: unless it is the one that was built last.
build_benchmark() {
    [[ ${built:-} != "$*" ]] || return 0
    built=$*
    heddle explain -march=native --gpu-arch=sm_90 -I "$bench" "$@" >explained
    expect_equal "$(grep 'spills [1-9]' explained || true)" ""
    heddle cc -O1 -march=native -I "$bench" "$@" bench.o small_sizes.o -lm -o benchmark \
        -Wl,--wrap=bench_size,--wrap=bench_setting
}

for source in "$bench"/programs/*.c; do
    while read -r _ _ kernel_name settings; do
        [[ ! $kernel_name =~ $repeats ]] || continue
        mapfile -t flags < <(xargs -n 1 <<<"$settings" | grep '^-' || true)
        mapfile -t variables < <(xargs -n 1 <<<"$settings" | grep '^[A-Z]' || true)
        build_benchmark "$source" "${flags[@]}"
        env "${variables[@]}" HEDDLE_DEVICE=off BENCH_SAVE=expected ./benchmark >/dev/null
        on_standin env "${variables[@]}" HEDDLE_DEVICE=cuda BENCH_EXPECT=expected \
            STANDIN_REPORT=all.json ./benchmark >/dev/null
        jq .kernels all.json >report.json
        used=$(measure '(map(.sectors * .sector_efficiency) | add) / (map(.sectors) | add)')
        [[ $kernel_name =~ $excused ]] || expect_true "$used >= 0.85"
        expect_true "$(measure 'map(.worst_bank_conflict) | max') <= 2"
        expect_equal "$(total local_bytes)" 0
    done < <(grep '^// case:' "$source")
done
