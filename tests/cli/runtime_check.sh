# HEDDLE_CHECK passes rounding, keeps the original's results, and finds false promises.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
heddle cc -O2 "$programs/liar.c" -o liar
want=$(HEDDLE_DEVICE=off ./liar none)
export HEDDLE_CHECK=1

for device in auto cpu opencl; do
    expect_equal "$(HEDDLE_DEVICE=$device ./liar none)" "$want"
    expect_equal "$(stat total device)" "${device/auto/cpu}"
    expect_equal "$(stat solve device | sort -u)" "${device/auto/cpu}"
done
expect_failure "liar.c:13: error: a[" env HEDDLE_DEVICE=cpu ./liar independent
expect_text stderr "but the original gives"
expect_failure "promises that only regions touch" env HEDDLE_DEVICE=opencl ./liar resident
expect_failure "outside a region used byte 40000 of the 80000" env HEDDLE_DEVICE=cpu ./liar reader
expect_failure "error: sum is" env HEDDLE_DEVICE=cpu HEDDLE_CHECK_TOLERANCE=0 ./liar none
