# The CUDA path: device pointers in place, time loops that do not wait, and graphs.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
need_standin
export LD_LIBRARY_PATH=$STANDIN_FOLDER STANDIN_REPORT=report.json
# It gives nothing for a call that was never made, so that a misspelt name fails.
calls() {
    jq ".counts.$1 // empty" report.json
}

heddle cc -O2 -I"${CUDA_PATH:-/usr/local/cuda}/include" "$programs/device_pointers.c" \
    "$STANDIN_FOLDER/libcuda.so.1" -o pointers
for device in auto cpu off; do
    expect_equal "$(HEDDLE_DEVICE=$device ./pointers 1000 1000)" "20 3077"
    expect_equal "$(stat add device) $(stat add bytes_to_device)" "cuda 32"
done
expect_equal "$(env -u HEDDLE_STATS ./pointers 4 4)" "20 89"
expect_equal "$(env -u HEDDLE_STATS ./pointers 1000 1000 stream)" "20 3077"
expect_failure "pointer to device memory, but cannot run on the device" ./pointers 1000 1

build heat
unset HEDDLE_STATS
expect_equal "$(HEDDLE_DEVICE=cuda ./heat 12 500)" "$(./heat-cc 12 500)"
expect_at_most "$(calls cuStreamSynchronize)" 8
expect_at_most "$(calls cuMemAlloc_v2)" 4
expect_equal "$(calls cuGraphLaunch)" 6

# Any call of the driver may report an earlier fault, even the one that begins the last wait.
export HEDDLE_DEVICE=cuda
heat=$(./heat-cc 40 2)
expect_equal "$(./heat 40 2)" "$heat"
last=$(calls cuCtxPushCurrent_v2)
expect_failure "cuCtxPushCurrent gave" env "STANDIN_FAIL=cuCtxPushCurrent:$last" ./heat 40 2
# A rectangle that the driver refuses goes row by row.
expect_equal "$(STANDIN_FAIL=cuMemcpy2DAsync:1 ./heat 40 2)" "$heat"
(($(calls cuMemcpy2DAsync_v2) > 0))
