// Host code with the faults that the stand-in is there to catch, each beside its sound twin.
#include "standin/checks/support/gpu.h"

static const int SEVEN = 7;

static CUfunction increment_kernel(void)
{
    return build_kernel("int *from, int *to", "*to = *from + 1;");
}

static CUstream new_stream(void)
{
    CUstream stream;
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

static int fetch(CUdeviceptr address, CUstream stream)
{
    int value;
    MUST(cuMemcpyDtoHAsync(&value, address, sizeof value, stream));
    MUST(cuStreamSynchronize(stream));
    return value;
}

static void missing_wait_for_a_stream(G_GNUC_UNUSED void **state)
{
    int value = 0;
    CUstream stream = new_stream();
    MUST(cuMemcpyDtoHAsync(&value, upload(&SEVEN, sizeof SEVEN), sizeof value, stream));
    assert_int_equal(value, 0);
    MUST(cuStreamSynchronize(stream));
    assert_int_equal(value, 7);
}

static void missing_wait_between_streams(G_GNUC_UNUSED void **state)
{
    CUstream producer = new_stream(), consumer = new_stream();
    CUdeviceptr number = upload(&SEVEN, sizeof SEVEN);
    MUST(launch(increment_kernel(), 1, 1, producer, number, number));
    assert_int_equal(fetch(number, consumer), 7);
    CUevent done;
    MUST(cuEventCreate(&done, 0));
    MUST(cuEventRecord(done, producer));
    MUST(cuStreamWaitEvent(consumer, done, 0));
    assert_int_equal(fetch(number, consumer), 8);
    MUST(cuEventDestroy(done));
}

static void pinned_memory_reused_too_soon(G_GNUC_UNUSED void **state)
{
    int pageable = 1, *pinned;
    MUST(cuMemHostAlloc((void **)&pinned, sizeof *pinned, 0));
    *pinned = 1;
    CUdeviceptr numbers = upload(NULL, 2 * sizeof(int));
    MUST(cuMemcpyHtoDAsync(numbers, &pageable, sizeof(int), NULL));
    MUST(cuMemcpyHtoDAsync(numbers + sizeof(int), pinned, sizeof(int), NULL));
    pageable = *pinned = 2;
    assert_int_equal(fetch(numbers, NULL), 1);
    assert_int_equal(fetch(numbers + sizeof(int), NULL), 2);
}

static void memory_unwritten_overrun_or_freed(G_GNUC_UNUSED void **state)
{
    CUdeviceptr number = upload(NULL, sizeof(int));
    assert_int_equal(fetch(number, NULL), -1);
    assert_int_equal(cuMemcpyHtoD(number + 1, &SEVEN, sizeof SEVEN), CUDA_ERROR_INVALID_VALUE);
    MUST(cuMemFree(number));
    assert_int_equal(cuMemcpyHtoD(number, &SEVEN, sizeof SEVEN), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemFree(number), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(cuMemAlloc(&number, (size_t)81 << 30), CUDA_ERROR_OUT_OF_MEMORY);
}

static void memory_of_another_device(void **state)
{
    CUcontext owner;
    MUST(cuCtxGetCurrent(&owner));
    CUdeviceptr number = upload(&SEVEN, sizeof SEVEN);
    use_next_device(state);
    MUST(cuCtxEnablePeerAccess(owner, 0));
    MUST(launch(increment_kernel(), 1, 1, NULL, number, number));
    assert_int_equal(fetch(number, NULL), 8);
    use_next_device(state);
    MUST(launch(increment_kernel(), 1, 1, NULL, number, number));
    assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void *allocate_in_thread(G_GNUC_UNUSED void *nothing)
{
    CUdeviceptr address;
    return GINT_TO_POINTER(cuMemAlloc(&address, 1));
}

static void thread_without_a_context(G_GNUC_UNUSED void **state)
{
    void *result = g_thread_join(g_thread_new(NULL, allocate_in_thread, NULL));
    assert_int_equal(GPOINTER_TO_INT(result), CUDA_ERROR_INVALID_CONTEXT);
}

static void launch_past_the_limits(G_GNUC_UNUSED void **state)
{
    CUfunction kernel = build_kernel("", "");
    MUST(cuLaunchKernel(kernel, 1, 65535, 1, 1, 1, 1, 48 << 10, NULL, NULL, NULL));
    const unsigned bad[][4] = {{0, 1, 1, 0}, {65536, 1, 1, 0}, {1, 33, 32, 0}, {1, 1, 1, 49 << 10}};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        assert_int_equal(cuLaunchKernel(kernel, 1, bad[i][0], 1, bad[i][1], bad[i][2], 1, bad[i][3],
                                        NULL, NULL, NULL),
                         CUDA_ERROR_INVALID_VALUE);
}

static void graph_runs_only_when_launched(G_GNUC_UNUSED void **state)
{
    CUstream stream = new_stream();
    CUdeviceptr number = upload(&SEVEN, sizeof SEVEN);
    CUfunction kernel = increment_kernel();
    CUgraph graph;
    CUgraphExec executable;
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    MUST(launch(kernel, 1, 1, stream, number, number));
    MUST(cuStreamEndCapture(stream, &graph));
    MUST(cuGraphInstantiateWithFlags(&executable, graph, 0));
    MUST(cuGraphDestroy(graph));
    assert_int_equal(fetch(number, stream), 7);
    MUST(cuGraphLaunch(executable, stream));
    MUST(cuGraphLaunch(executable, stream));
    assert_int_equal(fetch(number, stream), 9);
    MUST(cuGraphExecDestroy(executable));

    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    assert_int_equal(cuStreamSynchronize(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_int_equal(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(missing_wait_for_a_stream, use_next_device),
        cmocka_unit_test_setup(missing_wait_between_streams, use_next_device),
        cmocka_unit_test_setup(pinned_memory_reused_too_soon, use_next_device),
        cmocka_unit_test_setup(memory_unwritten_overrun_or_freed, use_next_device),
        cmocka_unit_test_setup(memory_of_another_device, use_next_device),
        cmocka_unit_test_setup(thread_without_a_context, use_next_device),
        cmocka_unit_test_setup(launch_past_the_limits, use_next_device),
        cmocka_unit_test_setup(graph_runs_only_when_launched, use_next_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
