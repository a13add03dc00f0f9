# shellcheck shell=bash
# Every candidate of --explore gives the right result, those with cp.async and mma.sync too.
need_standin
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

# tries NAME N DEPTH FLAG ROUTINE...
tries() {
    local routine
    build "$1" --explore "$4"
    HEDDLE_TUNE=$1.tuning run "$2" "$3" 2>progress
    expect_no_text progress differ
    for routine in "${@:5}"; do
        expect_text report.json "$routine"
    done
}

tries product 132 20 -DREAL=double 128x64x8_async 128x64x8_mma 64x64x16_mma 32x32x16
tries stencil 70 1 -DREAL=float tile16x64 tile32x128
tries rows 70 1 -DREAL=float rows128 rows16
tries axpy 70 1 -DREAL=float map512x4 map256x16
