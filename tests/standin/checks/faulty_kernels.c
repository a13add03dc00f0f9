// Kernels with the faults that the stand-in is there to catch, each beside its sound twin.
#include "standin/checks/support/gpu.h"

#include <math.h>

#define TILE "__shared__ __align__(16) float tile[64];"
#define COPY_TO_TILE                                                                               \
    "asm volatile(\"cp.async.ca.shared.global [%0], [%1], 4;\" ::"                                 \
    "\"r\"((unsigned)__cvta_generic_to_shared(tile + t)), \"l\"(in + t) : \"memory\");"            \
    "asm volatile(\"cp.async.commit_group;\" ::: \"memory\");"
#define WAIT_FOR_COPIES "asm volatile(\"cp.async.wait_group 0;\" ::: \"memory\");"

static void missing_barrier_before_a_read(G_GNUC_UNUSED void **state)
{
    float out[ARRAY_LENGTH];
    MUST(run_body(TILE "tile[t] = in[t]; __syncthreads(); out[t] = tile[63 - t];", 64, out));
    assert_int_equal(out[1], 62);
    assert_int_equal(run_body(TILE "tile[t] = in[t]; out[t] = tile[63 - t];", 64, NULL),
                     CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
}

static void missing_barrier_before_an_overwrite(G_GNUC_UNUSED void **state)
{
    assert_int_equal(run_body(TILE "for (int i = 0; i < in[2]; i++) { tile[t] = in[t + i];"
                                   "__syncthreads(); out[64 * i + t] = tile[63 - t]; }",
                              64, NULL),
                     CUDA_ERROR_LAUNCH_FAILED);
}

static void missing_warp_barrier(G_GNUC_UNUSED void **state)
{
    MUST(run_body(TILE "tile[t] = in[t]; __syncwarp(); out[t] = tile[t ^ 1];", 64, NULL));
    assert_int_equal(run_body(TILE "tile[t] = in[t]; out[t] = tile[t ^ 1];", 64, NULL),
                     CUDA_ERROR_LAUNCH_FAILED);
}

static void missing_wait_for_a_copy(G_GNUC_UNUSED void **state)
{
    float out[ARRAY_LENGTH];
    MUST(run_body(TILE COPY_TO_TILE WAIT_FOR_COPIES "__syncthreads(); out[t] = tile[63 - t];", 64,
                  out));
    assert_int_equal(out[1], 62);
    MUST(run_body(TILE COPY_TO_TILE "__syncthreads(); out[t] = tile[63 - t];", 64, out));
    assert_true(isnan(out[1]));
}

static void shuffle_that_some_threads_skip(G_GNUC_UNUSED void **state)
{
    assert_int_equal(
        run_body("if (t < 9) out[t] = __shfl_sync(~0u, in[t], 0); __syncthreads();", 32, NULL),
        CUDA_ERROR_LAUNCH_FAILED);
}

static void read_past_an_allocation(G_GNUC_UNUSED void **state)
{
    MUST(run_body("out[t] = in[4064 + t];", 32, NULL));
    assert_int_equal(run_body("out[t] = in[4065 + t];", 32, NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void write_past_a_shared_array(G_GNUC_UNUSED void **state)
{
    assert_int_equal(run_body(TILE "tile[t] = 1; __syncthreads(); out[t] = tile[t / 2];", 65, NULL),
                     CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void misaligned_vector(G_GNUC_UNUSED void **state)
{
    MUST(run_body("((float4 *)out)[t] = ((float4 *)(in + 4))[t];", 32, NULL));
    assert_int_equal(run_body("((float4 *)out)[t] = ((float4 *)(in + 2))[t];", 32, NULL),
                     CUDA_ERROR_MISALIGNED_ADDRESS);
}

static void blocks_run_out_of_order(G_GNUC_UNUSED void **state)
{
    int order[65] = {0}, in_place = 0;
    CUdeviceptr address = upload(order, sizeof order);
    CUfunction kernel =
        build_kernel("int *order, int *count", "order[blockIdx.x] = atomicAdd(count, 1);");
    MUST(launch(kernel, 64, 1, NULL, address, address + 64 * sizeof(int)));
    MUST(cuMemcpyDtoH(order, address, sizeof order));
    for (int i = 0; i < 64; i++)
        in_place += order[i] == i;
    assert_int_equal(order[64], 64);
    assert_in_range(in_place, 0, 32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(missing_barrier_before_a_read, use_next_device),
        cmocka_unit_test_setup(missing_barrier_before_an_overwrite, use_next_device),
        cmocka_unit_test_setup(missing_warp_barrier, use_next_device),
        cmocka_unit_test_setup(missing_wait_for_a_copy, use_next_device),
        cmocka_unit_test_setup(shuffle_that_some_threads_skip, use_next_device),
        cmocka_unit_test_setup(read_past_an_allocation, use_next_device),
        cmocka_unit_test_setup(write_past_a_shared_array, use_next_device),
        cmocka_unit_test_setup(misaligned_vector, use_next_device),
        cmocka_unit_test_setup(blocks_run_out_of_order, use_next_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
