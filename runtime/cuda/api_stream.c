// CUDA's calls on streams and events. Work runs in the order in which it is asked for, which is an
// order that any set of streams allows.
#include "heap.h"

// A stream or an event. Handles are kept when they are destroyed, so that a stale one is an error.
typedef struct Handle {
    enum {
        HANDLE_SPARE,
        HANDLE_STREAM,
        HANDLE_EVENT
    } kind;
    bool is_timed;
    double seconds; // When it was recorded, or 0
    struct Handle *next_spare, *next_made;
} Handle;

static Handle *spare_handles, *all_handles;

static cudaError_t make_handle(void **place, Handle wanted)
{
    if (place == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    heddle_cuda_enter();
    if (spare_handles == NULL) {
        spare_handles = heddle_allocate(1, sizeof *spare_handles);
        spare_handles->next_made = all_handles;
        all_handles = spare_handles;
    }
    Handle *handle = spare_handles;
    spare_handles = handle->next_spare;
    wanted.next_made = handle->next_made;
    *handle = wanted;
    heddle_cuda_leave();
    *place = handle;
    return cudaSuccess;
}

static cudaError_t check_handle(const void *handle, unsigned kind)
{
    bool is_built_in = (uintptr_t)handle <= (uintptr_t)cudaStreamPerThread;
    bool is_valid = is_built_in ? kind == HANDLE_STREAM : ((const Handle *)handle)->kind == kind;
    return heddle_cuda_result(is_valid ? cudaSuccess : cudaErrorInvalidResourceHandle);
}

static void retire(Handle *handle)
{
    *handle = (Handle){HANDLE_SPARE, .next_spare = spare_handles, .next_made = handle->next_made};
    spare_handles = handle;
}

void heddle_cuda_destroy_handles(void)
{
    for (Handle *handle = all_handles; handle != NULL; handle = handle->next_made)
        if (handle->kind != HANDLE_SPARE)
            retire(handle);
}

static cudaError_t destroy_handle(void *handle, unsigned kind)
{
    if ((uintptr_t)handle <= (uintptr_t)cudaStreamPerThread ||
        check_handle(handle, kind) != cudaSuccess)
        return heddle_cuda_result(cudaErrorInvalidResourceHandle);
    heddle_cuda_enter();
    retire(handle);
    heddle_cuda_leave();
    return cudaSuccess;
}

// Gives the stream's error, or else makes the call.
#define ON_STREAM(stream, call)                                                                    \
    (check_handle(stream, HANDLE_STREAM) != cudaSuccess ? cudaErrorInvalidResourceHandle : (call))

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    return make_handle(flags <= cudaStreamNonBlocking ? (void **)stream : NULL,
                       (Handle){.kind = HANDLE_STREAM});
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    (void)priority;
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return destroy_handle(stream, HANDLE_STREAM);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return ON_STREAM(stream, cudaDeviceSynchronize());
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return cudaStreamSynchronize(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    (void)flags;
    return ON_STREAM(stream, check_handle(event, HANDLE_EVENT));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data)
{
    cudaError_t status = function != NULL ? cudaStreamSynchronize(stream) : cudaErrorInvalidValue;
    if (status == cudaSuccess)
        function(data);
    return heddle_cuda_result(status);
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags)
{
    cudaError_t status =
        callback != NULL && flags == 0 ? cudaStreamSynchronize(stream) : cudaErrorInvalidValue;
    if (status == cudaSuccess)
        callback(stream, status, data);
    return heddle_cuda_result(status);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes,
                                     unsigned flags)
{
    (void)bytes;
    bool is_valid = pointer != NULL && flags <= cudaMemAttachSingle;
    return ON_STREAM(stream, heddle_cuda_result(is_valid ? cudaSuccess : cudaErrorInvalidValue));
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes)
{
    if (to_device != 0 || from_device != 0)
        return heddle_cuda_result(cudaErrorInvalidDevice);
    return cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return ON_STREAM(stream, cudaMemcpy(to, from, bytes, kind));
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream)
{
    return ON_STREAM(stream, cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind));
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *copy, cudaStream_t stream)
{
    return ON_STREAM(stream, cudaMemcpy3D(copy));
}

cudaError_t cudaMemsetAsync(void *pointer, int value, size_t bytes, cudaStream_t stream)
{
    return ON_STREAM(stream, cudaMemset(pointer, value, bytes));
}

cudaError_t cudaMemset2DAsync(void *pointer, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    return ON_STREAM(stream, cudaMemset2D(pointer, pitch, value, width, height));
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr pointer, int value, cudaExtent extent,
                              cudaStream_t stream)
{
    return ON_STREAM(stream, cudaMemset3D(pointer, value, extent));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    bool are_known = flags <= (cudaEventBlockingSync | cudaEventDisableTiming);
    return make_handle(are_known ? (void **)event : NULL,
                       (Handle){HANDLE_EVENT, .is_timed = !(flags & cudaEventDisableTiming)});
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return destroy_handle(event, HANDLE_EVENT);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    cudaError_t status = ON_STREAM(stream, check_handle(event, HANDLE_EVENT));
    Handle *handle = (Handle *)event;
    if (status == cudaSuccess && handle->is_timed) {
        cudaDeviceSynchronize();
        handle->seconds = heddle_seconds();
    }
    return status;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    cudaError_t status = check_handle(event, HANDLE_EVENT);
    return status == cudaSuccess ? cudaDeviceSynchronize() : status;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return cudaEventSynchronize(event);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    const Handle *first = (Handle *)start, *last = (Handle *)end;
    if (milliseconds == NULL)
        return heddle_cuda_result(cudaErrorInvalidValue);
    if (check_handle(first, HANDLE_EVENT) != cudaSuccess ||
        check_handle(last, HANDLE_EVENT) != cudaSuccess || first->seconds == 0 ||
        last->seconds == 0)
        return heddle_cuda_result(cudaErrorInvalidResourceHandle);
    *milliseconds = (float)(1e3 * (last->seconds - first->seconds));
    return cudaSuccess;
}
