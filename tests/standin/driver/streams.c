// Streams, events and graphs. Work is put off until the host waits for it, and then only what that
// wait depends on is done, so that a missing wait leaves stale or poisoned data.
#include "driver/driver.h"

// A point in a stream's work: reached when that many items are done.
struct CUevent_st {
    CUstream stream; // NULL until it is recorded
    uint64_t position;
    bool is_timed;
};

struct CUstream_st {
    CUcontext context;
    bool is_blocking; // It and the default stream wait for each other
    bool is_destroyed;
    GQueue queue; // Work
    uint64_t added, done;
    CUgraph capture;
};

// A graph is one chain of work. The executable form is a copy.
struct CUgraph_st {
    GQueue chain;
    bool is_spoilt;
};

static void work_free(void *item)
{
    g_bytes_unref(((Work *)item)->details);
    g_free(item);
}

static void queue_add(GQueue *queue, Work work)
{
    g_bytes_ref(work.details);
    g_queue_push_tail(queue, g_memdup2(&work, sizeof work));
}

static CUstream stream_new(CUcontext context, bool is_blocking)
{
    CUstream stream = g_new0(struct CUstream_st, 1);
    stream->context = context;
    stream->is_blocking = is_blocking;
    g_ptr_array_add(context->streams, stream);
    return stream;
}

void context_add_default_stream(CUcontext context)
{
    context->streams = g_ptr_array_new();
    stream_new(context, true);
}

CUresult stream_find(CUstream handle, CUstream *stream)
{
    bool is_default = !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
    *stream = is_default ? context_current()->streams->pdata[0] : handle;
    if ((*stream)->is_destroyed)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "the stream was destroyed");
    return CUDA_SUCCESS;
}

CUcontext stream_context(CUstream stream)
{
    return stream->context;
}

static CUresult advance(CUstream stream, uint64_t position)
{
    CUcontext context = stream->context;
    for (; stream->done < position; stream->done++) {
        Work *work = g_queue_pop_head(&stream->queue);
        if (context->fault == CUDA_SUCCESS)
            context->fault = work->run(g_bytes_get_data(work->details, NULL));
        work_free(work);
    }
    return context->fault;
}

static CUresult reach_event(const void *details)
{
    const struct CUevent_st *event = details;
    return event->stream ? advance(event->stream, event->position) : CUDA_SUCCESS;
}

static void add_wait(CUstream stream, struct CUevent_st event)
{
    if (!event.stream || event.stream == stream || event.stream->done >= event.position)
        return;
    g_autoptr(GBytes) details = g_bytes_new(&event, sizeof event);
    queue_add(&stream->queue, (Work){reach_event, details});
    stream->added++;
}

static struct CUevent_st end_of(CUstream stream)
{
    return (struct CUevent_st){.stream = stream, .position = stream->added};
}

static void add_implicit_waits(CUstream stream)
{
    GPtrArray *streams = stream->context->streams;
    guint count = stream == streams->pdata[0] ? streams->len : stream->is_blocking;
    for (guint i = 0; i < count; i++)
        if (((CUstream)streams->pdata[i])->is_blocking)
            add_wait(stream, end_of(streams->pdata[i]));
}

static void add_work(CUstream stream, Work work)
{
    if (stream->capture) {
        queue_add(&stream->capture->chain, work);
    } else if (!settings.is_idle) {
        add_implicit_waits(stream);
        queue_add(&stream->queue, work);
        stream->added++;
    }
}

void stream_add(CUstream stream, CUresult (*run)(const void *), void *details, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_take(details, size);
    add_work(stream, (Work){run, bytes});
}

static CUresult forbid_capture(CUstream stream, const char *action)
{
    if (!stream->capture)
        return CUDA_SUCCESS;
    stream->capture->is_spoilt = true;
    return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "%s while it is being captured", action);
}

CUresult stream_finish(CUstream stream)
{
    TRY(forbid_capture(stream, "a stream is waited for"));
    add_implicit_waits(stream);
    return advance(stream, stream->added);
}

CUresult context_finish(CUcontext context)
{
    guint count = context->streams->len, first = g_rand_int(settings.random) % count;
    for (guint i = 0; i < count; i++)
        TRY(stream_finish(context->streams->pdata[(first + i) % count]));
    return CUDA_SUCCESS;
}

// A query moves the stream on by one item, so that polling ends.
static CUresult poll(struct CUevent_st event)
{
    if (!event.stream || event.stream->done >= event.position)
        return CUDA_SUCCESS;
    TRY(advance(event.stream, event.stream->done + 1));
    return CUDA_ERROR_NOT_READY;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    *stream = stream_new(context_current(), !(flags & CU_STREAM_NON_BLOCKING));
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    stream->is_destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    return stream_finish(stream);
}

CUresult cuStreamQuery(CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    return poll(end_of(stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, G_GNUC_UNUSED unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    TRY(forbid_capture(stream, "a stream waits for an event"));
    add_wait(stream, *event);
    return CUDA_SUCCESS;
}

// An event belongs to the context that made it, and can be recorded only there.
typedef struct {
    struct CUevent_st point;
    CUcontext context;
} Event;

CUresult cuEventCreate(CUevent *handle, unsigned flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    Event *event = g_new0(Event, 1);
    event->context = context_current();
    event->point.is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    *handle = &event->point;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    BEGIN_CALL(NEEDS_INIT);
    g_free(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    TRY(forbid_capture(stream, "an event is recorded in a stream"));
    if (((Event *)event)->context != stream->context)
        return refuse(CUDA_ERROR_INVALID_HANDLE, "the event belongs to another context");
    add_implicit_waits(stream);
    event->stream = stream;
    event->position = stream->added;
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    BEGIN_CALL(NEEDS_INIT);
    return reach_event(event);
}

CUresult cuEventQuery(CUevent event)
{
    BEGIN_CALL(NEEDS_INIT);
    return poll(*event);
}

// The stand-in has no time worth telling, so every interval is empty.
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    BEGIN_CALL(NEEDS_INIT);
    if (!start->stream || !end->stream || !start->is_timed || !end->is_timed)
        return CUDA_ERROR_INVALID_HANDLE;
    *milliseconds = 0;
    return end->stream->done >= end->position ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamBeginCapture(CUstream stream, G_GNUC_UNUSED CUstreamCaptureMode mode)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    if (stream == stream->context->streams->pdata[0])
        return refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "the default stream is captured");
    if (stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = g_new0(struct CUgraph_st, 1);
    return CUDA_SUCCESS;
}

static CUresult graph_free(CUgraph graph)
{
    g_queue_clear_full(&graph->chain, work_free);
    g_free(graph);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    *graph = g_steal_pointer(&stream->capture);
    if (!*graph)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (!(*graph)->is_spoilt)
        return CUDA_SUCCESS;
    graph_free(g_steal_pointer(graph));
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     G_GNUC_UNUSED unsigned long long flags)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    CUgraph copy = g_new0(struct CUgraph_st, 1);
    for (GList *link = graph->chain.head; link; link = link->next)
        queue_add(&copy->chain, *(Work *)link->data);
    *executable = (CUgraphExec)copy;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    BEGIN_CALL(NEEDS_CONTEXT);
    TRY(stream_find(stream, &stream));
    for (GList *link = ((CUgraph)executable)->chain.head; link; link = link->next)
        add_work(stream, *(Work *)link->data);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    BEGIN_CALL(NEEDS_INIT);
    return graph_free(graph);
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
    BEGIN_CALL(NEEDS_INIT);
    return graph_free((CUgraph)executable);
}
