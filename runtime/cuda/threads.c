// Runs a kernel's body, as the host compiler built it, on the host's cores. A core takes one block
// at a time, and each thread of the block is a fiber that gives way at barriers and shuffles.
#define _GNU_SOURCE
#include "heap.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    WARP = 32,
    STACK_BYTES = 640 << 10, // A CUDA thread may have 512 KB. Only pages that are touched count.
};

typedef enum {
    FIBER_READY,
    FIBER_WAITS_FOR_WARP,
    FIBER_WAITS_FOR_BLOCK,
    FIBER_DONE,
} FiberState;

typedef struct {
    void *place[5];
    bool is_started;
    FiberState state;
    unsigned lanes; // That it waits for
    unsigned long offer;
} Fiber;

typedef struct {
    void *place[5];
    char *stacks;
    void (*run_thread)(const void *body);
    const void *body;
    int count, current;
    Fiber fibers[MOST_BLOCK_THREADS];
    _Alignas(128) char shared[MOST_SHARED_BYTES];
} Core;

// Its stacks follow it.
static const size_t CORE_BYTES = sizeof(Core) + (size_t)MOST_BLOCK_THREADS * STACK_BYTES;

__thread uint3 heddle_cuda_thread, heddle_cuda_block, heddle_cuda_block_size, heddle_cuda_grid_size;
static __thread Core *core;
static pthread_key_t core_key;

// Unlike swapcontext, these make no system call.
__attribute__((noinline)) static void go_to(void **place)
{
    __builtin_longjmp(place, 1);
}

__attribute__((noinline)) static void switch_place(void **from, void **to)
{
    if (__builtin_setjmp(from) == 0)
        go_to(to);
}

static void give_way(FiberState state)
{
    Fiber *fiber = &core->fibers[core->current];
    fiber->state = state;
    switch_place(fiber->place, core->place);
}

static void run_fiber(void)
{
    for (;;) {
        core->run_thread(core->body);
        core->fibers[core->current].offer = 0;
        give_way(FIBER_DONE);
    }
}

// It never returns, so ASan would leave its frame poisoned.
__attribute__((noinline, no_sanitize_address)) static void enter_new_stack(void)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = core->stacks + (size_t)core->current * STACK_BYTES;
    // Stacks that ended alike would share their cache sets.
    context.uc_stack.ss_size = STACK_BYTES - (size_t)(core->current % 64) * 192;
    context.uc_link = NULL;
    makecontext(&context, run_fiber, 0);
    setcontext(&context);
}

__attribute__((noinline)) static void start_fiber(void)
{
    if (__builtin_setjmp(core->place) == 0)
        enter_new_stack();
}

static void resume(int thread)
{
    Fiber *fiber = &core->fibers[thread];
    unsigned row = thread / heddle_cuda_block_size.x;
    heddle_cuda_thread = (uint3){thread % heddle_cuda_block_size.x, row % heddle_cuda_block_size.y,
                                 row / heddle_cuda_block_size.y};
    core->current = thread;
    if (fiber->is_started) {
        switch_place(core->place, fiber->place);
    } else {
        fiber->is_started = true;
        start_fiber();
    }
}

// Frees the lanes that wait for no lane that is itself waiting for others. Gives whether any
// waited.
static bool release_lanes(Fiber *lanes, int count)
{
    unsigned waiting = 0, released = 0;
    for (int lane = 0; lane < count; lane++)
        waiting |= (unsigned)(lanes[lane].state == FIBER_WAITS_FOR_WARP) << lane;
    for (int lane = 0; lane < count && waiting != 0; lane++) {
        unsigned alike = 0;
        if (!((waiting & ~released) >> lane & 1))
            continue;
        for (int other = 0; other < count; other++)
            alike |= (unsigned)(lanes[other].lanes == lanes[lane].lanes) << other;
        if ((lanes[lane].lanes & waiting & ~alike) == 0)
            released |= alike & waiting;
    }
    for (int lane = 0; lane < count; lane++)
        if ((released != 0 ? released : waiting) >> lane & 1)
            lanes[lane].state = FIBER_READY;
    return waiting != 0;
}

static void run_block(void)
{
    Fiber *fibers = core->fibers;
    for (int thread = 0; thread < core->count; thread++)
        fibers[thread].state = FIBER_READY;
    for (bool is_live = true; is_live;) {
        for (int first = 0; first < core->count; first += WARP) {
            int count = LEAST(WARP, core->count - first);
            do {
                for (int thread = first; thread < first + count; thread++)
                    if (fibers[thread].state == FIBER_READY)
                        resume(thread);
            } while (release_lanes(fibers + first, count));
        }
        is_live = false;
        for (int thread = 0; thread < core->count; thread++) {
            is_live |= fibers[thread].state != FIBER_DONE;
            if (fibers[thread].state != FIBER_DONE)
                fibers[thread].state = FIBER_READY;
        }
    }
}

static void free_core(void *memory)
{
    munmap(memory, CORE_BYTES);
}

static void make_key(void)
{
    pthread_key_create(&core_key, free_core);
}

static void find_core(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (core != NULL)
        return;
    core = mmap(NULL, CORE_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (core == MAP_FAILED)
        heddle_fail("there is no room for the stacks of a kernel's threads");
    core->stacks = (char *)(core + 1);
    madvise(core, CORE_BYTES, MADV_NOHUGEPAGE);
    pthread_once(&once, make_key);
    pthread_setspecific(core_key, core);
}

int heddle_cuda_run_threads(const HeddleCudaShape *shape, void (*run_thread)(const void *body),
                            const void *body)
{
    const unsigned *grid = shape->grid, *block = shape->block;
    int64_t blocks = (int64_t)grid[0] * grid[1] * grid[2];
    int cores = blocks == 1 ? 1 : heddle_thread_limit();
#pragma omp parallel for schedule(dynamic) num_threads(cores) if (cores > 1)
    for (int64_t index = 0; index < blocks; index++) {
        find_core();
        core->run_thread = run_thread;
        core->body = body;
        core->count = (int)(block[0] * block[1] * block[2]);
        heddle_cuda_grid_size = (uint3){grid[0], grid[1], grid[2]};
        heddle_cuda_block_size = (uint3){block[0], block[1], block[2]};
        heddle_cuda_block =
            (uint3){index % grid[0], index / grid[0] % grid[1], index / grid[0] / grid[1]};
        run_block();
    }
    return cores;
}

void heddle_cuda_wait_for_block(void)
{
    give_way(FIBER_WAITS_FOR_BLOCK);
}

void heddle_cuda_wait_for_warp(unsigned lanes)
{
    core->fibers[core->current].lanes = lanes;
    give_way(FIBER_WAITS_FOR_WARP);
}

// Gives the first fiber of this one's warp, once its lanes have all made their offers.
static const Fiber *offer_to_warp(unsigned lanes, unsigned long value)
{
    core->fibers[core->current].offer = value;
    heddle_cuda_wait_for_warp(lanes);
    return &core->fibers[core->current / WARP * WARP];
}

unsigned long heddle_cuda_shuffle(unsigned lanes, unsigned long value, int lane)
{
    value = offer_to_warp(lanes, value)[lane].offer;
    heddle_cuda_wait_for_warp(lanes);
    core->fibers[core->current].offer = 0;
    return value;
}

unsigned heddle_cuda_ballot(unsigned lanes, int vote)
{
    const Fiber *warp = offer_to_warp(lanes, vote);
    unsigned votes = 0;
    for (int lane = 0; lane < WARP; lane++)
        votes |= (unsigned)(warp[lane].offer != 0) << lane;
    heddle_cuda_wait_for_warp(lanes);
    core->fibers[core->current].offer = 0;
    return votes & lanes;
}

int heddle_cuda_count(int vote)
{
    int count = 0;
    core->fibers[core->current].offer = vote;
    heddle_cuda_wait_for_block();
    for (int thread = 0; thread < core->count; thread++)
        count += core->fibers[thread].offer != 0;
    heddle_cuda_wait_for_block();
    core->fibers[core->current].offer = 0;
    return count;
}

void *heddle_cuda_dynamic_shared(void)
{
    find_core();
    return core->shared;
}
