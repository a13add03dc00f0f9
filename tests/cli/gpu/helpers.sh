# shellcheck shell=bash
# What the tests of the GPU recipes share. Each builds one kernel of kernels.c as ./kernel.

kernels=$HEDDLE_SOURCE/tests/cli/gpu/kernels.c

# build NAME [FLAG...]
build() {
    kernel_name=$1
    heddle cc -O1 -march=native "-DNAME=$1" "-DWITH_$1" "${@:2}" "$kernels" -lm -o kernel
}

# explain NAME [FLAG...]: leaves the text in the file `explained`.
explain() {
    heddle explain "-DNAME=$1" "-DWITH_$1" "${@:2}" "$kernels" >explained
}

# emit TARGET NAME [FLAG...]: leaves the device code in the file `emitted`.
emit() {
    rm -rf folder
    heddle emit "--target=$1" "-DNAME=$2" "-DWITH_$2" "${@:3}" "$kernels" -o folder
    find folder \( -name '*.cu' -o -name '*.cl' \) -exec cat {} + >emitted
}

# run N [DEPTH]: runs it on the stand-in, compares with the original loops, and leaves the measures
# of its routines in report.json.
run() {
    local got
    got=$(HEDDLE_DEVICE=cuda STANDIN_REPORT=all.json on_standin ./kernel "$@")
    expect_equal "$got" "$(HEDDLE_DEVICE=off ./kernel "$@")"
    jq --arg name "$kernel_name" '[.kernels[] | select(.name | contains($name))]' all.json >report.json
    expect_true "$(measure length) > 0"
}

# measure FILTER: of the routines that ran.
measure() {
    jq -r "$1" report.json
}

# total FIELD
total() {
    measure "map(.$1) | add"
}

# main_routine FIELD: of the routine that touched most memory.
main_routine() {
    measure "max_by(.global_load_bytes) | .$1"
}

# expect_true CONDITION, in awk's arithmetic.
expect_true() {
    awk "BEGIN { exit !($1) }" || fail "line ${BASH_LINENO[0]}, $kernel_name: not true: $1"
}

# predicted_bytes N DEPTH [FLAG...]: what `heddle explain` says of one call.
predicted_bytes() {
    local values=n=$1
    sed -n "/^KERNEL($kernel_name)/,/^}/p" "$kernels" | grep -qw depth && values+=,depth=$2
    explain "$kernel_name" --devices=1 "--values=$values" "${@:3}"
    awk '/one call in/ { is_kernel = $5 != "main," } is_kernel && /^  threads request / { print $3; exit }' explained
}

# judge NAME N DEPTH [FLAG...]: what every tuned kernel must meet.
judge() {
    local name=$1 n=$2 depth=$3 requested
    shift 3
    explain "$name" --gpu-arch=sm_90 "$@"
    expect_text explained "spills 0 bytes"
    expect_equal "$(grep -c 'spills [1-9]' explained || true)" 0
    build "$name" "$@"
    run "$n" "$depth"
    expect_true "$(main_routine sector_efficiency) >= 0.85"
    expect_true "$(measure 'map(.worst_bank_conflict) | max') <= 2"
    expect_equal "$(total local_bytes)" 0
    requested=$(($(total global_load_bytes) + $(total global_store_bytes)))
    expect_true "($(predicted_bytes "$n" "$depth" "$@") / $requested - 1) ^ 2 <= 0.01"
}

# expect_fewer_bytes_by_time_tiles N STEPS [FLAG...]: a quarter of those of a launch for each step.
expect_fewer_bytes_by_time_tiles() {
    local plain
    build steps --disable=gpu-time-tile "${@:3}"
    run "$1" 2
    plain=$(($(measure 'map(.global_load_bytes + .global_store_bytes) | add') * $2 / 2))
    build steps "${@:3}"
    run "$1" "$2"
    expect_true "4 * $(measure 'map(.global_load_bytes + .global_store_bytes) | add') <= $plain"
}
