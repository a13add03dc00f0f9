# Where calls run, what the statistics say of it, and what bad settings do.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
build product
small=$(./product-cc 4 4 4)
large=$(./product-cc 200 210 220)

expect_equal "$(./product 4 4 4) $(stat multiply device)" "$small original"
expect_equal "$(stat multiply reason)" "too little work to gain from"
expect_equal "$(./product 200 210 220) $(stat multiply device)" "$large cpu"
expect_equal "$(HEDDLE_DEVICE=cpu ./product 4 4 4) $(stat multiply device)" "$small cpu"
expect_equal "$(HEDDLE_DEVICE=off ./product 200 210 220) $(stat multiply device)" "$large original"

# Neither small work nor a machine without a GPU starts a driver.
LD_DEBUG=files ./product 4 4 4 2>loads >/dev/null
expect_no_text loads libOpenCL
[[ -e /dev/nvidiactl ]] || expect_no_text loads "calling init: /usr/lib/x86_64-linux-gnu/libcuda"

expect_failure "it must be auto, cpu, opencl, cuda or off" env HEDDLE_DEVICE=gpu ./product 4 4 4
expect_failure "HEDDLE_DEVICE_COUNT is '0'" env HEDDLE_DEVICE_COUNT=0 ./product 4 4 4
expect_failure "a size such as 512M" env HEDDLE_DEVICE_MEMORY=12Q ./product 4 4 4
mkdir no-vendors
expect_failure "there is no OpenCL device" \
    env OCL_ICD_VENDORS="$PWD/no-vendors" HEDDLE_DEVICE=opencl ./product 4 4 4
HEDDLE_STATS=missing/stats ./product 4 4 4 2>stderr >/dev/null
expect_text stderr "cannot write the statistics"
heddle devices >listed
expect_text listed "threads"

need_standin
on_standin heddle devices >listed
expect_text listed "sm_90"
export LD_LIBRARY_PATH=$STANDIN_FOLDER
expect_failure "do not fit" env HEDDLE_DEVICE=cuda HEDDLE_DEVICE_MEMORY=64K ./product 200 210 220
expect_failure "cuda device 0" env HEDDLE_DEVICE=cuda STANDIN_FAIL=kernel:1 ./product 4 4 4

# Under auto a large product goes to the GPU, unless the driver's start costs more than it gains.
# The idle stand-in computes nothing, so only the place is looked at.
export OMP_NUM_THREADS=1 HEDDLE_CPU_LEVEL=1
STANDIN_IDLE=1 HEDDLE_START_SECONDS=0 ./product 400 400 400 >/dev/null
expect_equal "$(stat multiply device)" cuda
HEDDLE_START_SECONDS=10 ./product 400 400 400 >/dev/null
expect_equal "$(stat multiply device)" cpu

# A failure at any point finishes on the CPU, from arrays that are still as they were.
want=$(./product-cc 400 400 400)
for failure in cuDevicePrimaryCtxRetain:1 cuModuleLoadData:1 cuMemAlloc:2 cuLaunchKernel:1 kernel:1; do
    got=$(STANDIN_FAIL=$failure HEDDLE_START_SECONDS=0 ./product 400 400 400 2>stderr)
    expect_equal "$failure $got $(stat multiply device)" "$failure $want cpu"
    expect_text stderr "runs on the CPU instead"
done
