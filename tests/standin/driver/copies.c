// Copies and fills. Each is checked when it is asked for, and again when its stream gets to it.
#include "driver/driver.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    uint64_t address;
    size_t pitch; // 0 for a source whose one row is used again and again
    CUmemorytype type;
} Side;

typedef struct {
    Side to, from;
    size_t width, height;
    bool is_staged; // The source is `staged`
    uint8_t staged[];
} Copy;

static size_t reach(const Copy *copy, const Side *side)
{
    return side->pitch * (copy->height - 1) + copy->width;
}

// The host memory behind one side of a copy.
static CUresult locate(const Copy *copy, const Side *side, uint8_t **bytes)
{
    bool is_on_device = heap_is_device_address(side->address);
    const Allocation *allocation = heap_find(side->address);
    *bytes = (uint8_t *)side->address;
    if (!side->address || (is_on_device && side->type == CU_MEMORYTYPE_HOST))
        return refuse(CUDA_ERROR_INVALID_VALUE, "%#" PRIx64 " is no host memory", side->address);
    if (!allocation && !is_on_device && side->type != CU_MEMORYTYPE_DEVICE)
        return CUDA_SUCCESS;
    size_t offset = allocation ? side->address - allocation->extent.address : 0;
    if (!allocation || reach(copy, side) > allocation->extent.size - offset)
        return refuse(CUDA_ERROR_INVALID_VALUE,
                      "a copy of %zu bytes at %#" PRIx64 " is not within one allocation",
                      reach(copy, side), side->address);
    *bytes = allocation->extent.bytes + offset;
    return CUDA_SUCCESS;
}

static void copy_rows(uint8_t *to, size_t to_pitch, const uint8_t *from, const Copy *copy)
{
    for (size_t row = 0; row < copy->height; row++)
        memmove(to + row * to_pitch, from + row * copy->from.pitch, copy->width);
}

static CUresult run_copy(const void *details)
{
    const Copy *copy = details;
    uint8_t *to, *from = (uint8_t *)copy->staged;
    TRY(locate(copy, &copy->to, &to));
    if (!copy->is_staged)
        TRY(locate(copy, &copy->from, &from));
    copy_rows(to, copy->to.pitch, from, copy);
    return CUDA_SUCCESS;
}

static void count_peer_bytes(const Copy *copy)
{
    const Allocation *to = heap_find(copy->to.address), *from = heap_find(copy->from.address);
    if (to && from && !to->is_host && !from->is_host && to->owner != from->owner)
        report_count("peer_bytes", copy->width * copy->height);
}

// As in the real driver, pageable memory is read before the call returns and pinned memory later.
static CUresult add_copy(const Copy *wanted, CUstream stream)
{
    TRY(stream_find(stream, &stream));
    if (!wanted->width || !wanted->height)
        return CUDA_SUCCESS;
    uint8_t *to, *from;
    TRY(locate(wanted, &wanted->to, &to));
    TRY(locate(wanted, &wanted->from, &from));
    if (settings.is_idle)
        return CUDA_SUCCESS;
    count_peer_bytes(wanted);
    bool is_staged = !heap_find(wanted->from.address);
    Copy source = *wanted;
    source.height = wanted->from.pitch ? wanted->height : 1;
    size_t size = sizeof(Copy) + (is_staged ? source.width * source.height : 0);
    Copy *copy = memcpy(g_malloc(size), wanted, sizeof(Copy));
    if (is_staged) {
        copy_rows(copy->staged, source.width, from, &source);
        copy->is_staged = true;
        copy->from.pitch = wanted->from.pitch ? source.width : 0;
    }
    stream_add(stream, run_copy, copy, size);
    return CUDA_SUCCESS;
}

static CUresult add_linear_copy(Side to, Side from, size_t size, CUstream stream)
{
    return add_copy(&(Copy){.to = to, .from = from, .width = size, .height = 1}, stream);
}

static Side on_device(CUdeviceptr address)
{
    return (Side){address, 0, CU_MEMORYTYPE_DEVICE};
}

static Side on_host(const void *pointer)
{
    return (Side){(uint64_t)pointer, 0, CU_MEMORYTYPE_HOST};
}

static CUresult finish_default_stream(void)
{
    CUstream stream;
    TRY(stream_find(NULL, &stream));
    return stream_finish(stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return add_linear_copy(on_device(to), on_host(from), size, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return add_linear_copy(on_host(to), on_device(from), size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return add_linear_copy(on_device(to), on_device(from), size, stream);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(add_linear_copy(on_device(to), on_host(from), size, NULL));
    return finish_default_stream();
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(add_linear_copy(on_host(to), on_device(from), size, NULL));
    return finish_default_stream();
}

static Side box_side(CUmemorytype type, const void *host, CUdeviceptr device, size_t x, size_t y,
                     size_t pitch)
{
    uint64_t base = type == CU_MEMORYTYPE_HOST ? (uint64_t)host : device;
    return (Side){base + y * pitch + x, pitch, type};
}

static bool is_valid_pitch(size_t pitch, size_t row_end)
{
    return pitch >= row_end && pitch <= (size_t)device_limit(CU_DEVICE_ATTRIBUTE_MAX_PITCH);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *box, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    if (!is_valid_pitch(box->srcPitch, box->srcXInBytes + box->WidthInBytes) ||
        !is_valid_pitch(box->dstPitch, box->dstXInBytes + box->WidthInBytes))
        return refuse(CUDA_ERROR_INVALID_VALUE, "pitches %zu and %zu do not suit rows of %zu bytes",
                      box->srcPitch, box->dstPitch, box->WidthInBytes);
    Copy copy = {
        .to = box_side(box->dstMemoryType, box->dstHost, box->dstDevice, box->dstXInBytes,
                       box->dstY, box->dstPitch),
        .from = box_side(box->srcMemoryType, box->srcHost, box->srcDevice, box->srcXInBytes,
                         box->srcY, box->srcPitch),
        .width = box->WidthInBytes,
        .height = box->Height,
    };
    return add_copy(&copy, stream);
}

// A fill is a copy with a row for each element.
static CUresult add_fill(CUdeviceptr to, const void *value, size_t width, size_t count,
                         CUstream stream)
{
    if (to % width)
        return refuse(CUDA_ERROR_INVALID_VALUE, "a fill is not aligned to its elements");
    Side target = {to, width, CU_MEMORYTYPE_DEVICE};
    return add_copy(&(Copy){.to = target, .from = on_host(value), .width = width, .height = count},
                    stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return add_fill(to, &value, sizeof value, count, stream);
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    return add_fill(to, &value, sizeof value, count, stream);
}
