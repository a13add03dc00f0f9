// The occupancy model against NVIDIA's own calculator.
#include "target/gpu_target.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#ifdef HAVE_CUDA_HEADERS
#include <cuda_occupancy.h>

static int blocks_by_nvidia(const GpuTarget *target, BlockNeeds needs)
{
    cudaOccDeviceProp device = {
        .computeMajor = target->compute_capability / 10,
        .computeMinor = target->compute_capability % 10,
        .maxThreadsPerBlock = GPU_BLOCK_THREAD_LIMIT,
        .maxThreadsPerMultiprocessor = target->threads,
        .regsPerBlock = target->registers,
        .regsPerMultiprocessor = target->registers,
        .warpSize = target->warp_width,
        .sharedMemPerBlock = GPU_STATIC_SHARED_LIMIT,
        .sharedMemPerMultiprocessor = target->shared_bytes,
        .numSms = 1,
        .sharedMemPerBlockOptin = target->shared_bytes - target->shared_reserved,
        .reservedSharedMemPerBlock = target->shared_reserved,
    };
    cudaOccFuncAttributes function = {.maxThreadsPerBlock = INT_MAX,
                                      .numRegs = needs.registers_per_thread,
                                      .sharedSizeBytes = needs.shared_bytes,
                                      .numBlockBarriers = 1};
    cudaOccDeviceState state = {CACHE_PREFER_NONE, SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function, &state,
                                                             needs.threads, 0),
                     CUDA_OCC_SUCCESS);
    return result.activeBlocksPerMultiprocessor;
}

static void sweep(const GpuTarget *target)
{
    static const int SHARED[] = {0, 1, 129, 2100, 4096, 7000, 16384, 24577, 33792, 49152, 49153};
    for (int threads = 1; threads <= 1100; threads += threads < 40 ? 1 : 12)
        for (int registers = 0; registers <= 260; registers += 3)
            for (size_t shared = 0; shared < G_N_ELEMENTS(SHARED); shared++) {
                BlockNeeds needs = {threads, registers, SHARED[shared]};
                int ours = gpu_occupancy(target, needs).blocks;
                int theirs = blocks_by_nvidia(target, needs);
                if (ours != theirs)
                    fail_msg("%s, %d threads, %d registers, %d bytes: %d blocks, not %d",
                             target->name, threads, registers, SHARED[shared], ours, theirs);
            }
}
#endif

static void equals_nvidias_figures(void **state)
{
    (void)state;
#ifdef HAVE_CUDA_HEADERS
    for (const GpuTarget *target = GPU_TARGETS; target->name; target++)
        if (target->compute_capability > 0)
            sweep(target);
#else
    skip();
#endif
}

static void counts_whole_warps_of_the_targets_width(void **state)
{
    (void)state;
    BlockNeeds needs = {96, 16, 0};
    assert_int_equal(gpu_occupancy(gpu_target_find("sm_90a"), needs).blocks, 21);
    assert_int_equal(gpu_occupancy(gpu_target_find("gfx90a"), needs).blocks, 16);
    assert_null(gpu_target_find("sm_9"));
}

static void names_the_limit(void **state)
{
    (void)state;
    const GpuTarget *target = gpu_target_find("sm_90");
    assert_string_equal(gpu_occupancy(target, (BlockNeeds){128, 200, 0}).limit, "registers");
    assert_string_equal(gpu_occupancy(target, (BlockNeeds){128, 16, 40000}).limit, "shared memory");
    assert_string_equal(gpu_occupancy(target, (BlockNeeds){256, 16, 0}).limit, "threads");
    assert_string_equal(gpu_occupancy(target, (BlockNeeds){32, 16, 0}).limit, "blocks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_nvidias_figures),
        cmocka_unit_test(counts_whole_warps_of_the_targets_width),
        cmocka_unit_test(names_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
