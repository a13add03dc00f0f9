// Turns long runs of launches into CUDA graphs. Past the first few, launches are gathered into
// batches, and a batch that repeats the one before is replayed as a graph: one call of the driver,
// and shorter gaps between the kernels.
#include "cuda_driver.h"

#include "state.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH_LAUNCHES = 60, // Whole turns of a loop of 1 to 6 kernels, or 10, 12, 15, 20 or 30
    HEADER_WORDS = 9,
};

static void add_launch(Batch *batch, void *function, const Dispatch *dispatch)
{
    int count = dispatch->routine->parameter_count;
    if (batch->word_count + HEADER_WORDS + count > batch->capacity) {
        batch->capacity = 2 * (batch->word_count + HEADER_WORDS + count);
        batch->words = heddle_reallocate(batch->words, batch->capacity * sizeof *batch->words);
    }
    uint64_t *words = batch->words + batch->word_count;
    words[0] = (uintptr_t)function;
    for (int axis = 0; axis < 3; axis++) {
        words[1 + axis] = dispatch->grid[axis];
        words[4 + axis] = dispatch->routine->block[axis];
    }
    words[7] = count;
    words[8] = dispatch->routine->shared_bytes;
    for (int i = 0; i < count; i++)
        words[HEADER_WORDS + i] =
            dispatch->arguments[i].value.u64 + (uintptr_t)dispatch->arguments[i].memory;
    batch->word_count += HEADER_WORDS + count;
    batch->launches++;
}

static void launch_each(Device *device, const Batch *batch)
{
    const CudaSession *session = device->session;
    uint64_t *words = batch->words;
    for (int launch = 0; launch < batch->launches && heddle_device_works(device); launch++) {
        void *arguments[words[7] + 1];
        for (uint64_t i = 0; i < words[7]; i++)
            arguments[i] = &words[HEADER_WORDS + i];
        if (GREATEST(words[1], GREATEST(words[2], words[3])) > INT32_MAX)
            heddle_device_fail(device, "a grid is too large");
        else
            heddle_cuda_check(device, "a launch",
                              heddle_cuda.cuLaunchKernel(
                                  (void *)words[0], words[1], words[2], words[3], words[4],
                                  words[5], words[6], words[8], session->stream, arguments, NULL));
        words += HEADER_WORDS + words[7];
    }
}

static void capture_graph(Device *device, CudaSession *session)
{
    void *graph = NULL;
    if (heddle_cuda.cuStreamBeginCapture_v2(session->stream, CU_STREAM_CAPTURE_MODE_RELAXED) != 0)
        return;
    launch_each(device, &session->pending);
    if (heddle_cuda.cuStreamEndCapture(session->stream, &graph) != 0)
        return;
    if (heddle_cuda.cuGraphInstantiateWithFlags(&session->graph, graph, 0) != 0)
        session->graph = NULL;
    heddle_cuda.cuGraphDestroy(graph);
}

static void empty(Batch *batch)
{
    batch->word_count = 0;
    batch->launches = 0;
}

static void launch_full_batch(Device *device, CudaSession *session)
{
    Batch *pending = &session->pending, previous = session->previous;
    bool repeats = pending->word_count == previous.word_count &&
                   memcmp(pending->words, previous.words, previous.word_count * 8) == 0;
    if (repeats && session->graph == NULL)
        capture_graph(device, session);
    if (!repeats && session->graph != NULL) {
        heddle_cuda.cuGraphExecDestroy(session->graph);
        session->graph = NULL;
    }
    if (session->graph != NULL)
        heddle_cuda_check(device, "a graph",
                          heddle_cuda.cuGraphLaunch(session->graph, session->stream));
    else
        launch_each(device, pending);
    session->previous = *pending;
    *pending = previous;
    empty(pending);
}

void heddle_cuda_queue_launch(Device *device, void *function, const Dispatch *dispatch)
{
    CudaSession *session = device->session;
    add_launch(&session->pending, function, dispatch);
    if (++session->streak <= BATCH_LAUNCHES || heddle_cuda.cuGraphInstantiateWithFlags == NULL) {
        launch_each(device, &session->pending);
        empty(&session->pending);
    } else if (session->pending.launches == BATCH_LAUNCHES) {
        launch_full_batch(device, session);
    }
}

void heddle_cuda_flush_launches(Device *device)
{
    CudaSession *session = device->session;
    launch_each(device, &session->pending);
    empty(&session->pending);
    session->streak = 0;
}
