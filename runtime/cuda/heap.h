// A CUDA program's memory. Device memory is host memory that the program reaches only by launches
// and copies, so the buffer tracker may leave its bytes on the devices for as long as it likes.
#ifndef HEDDLE_CUDA_HEAP_H
#define HEDDLE_CUDA_HEAP_H

#include "buffer.h"
#include "heddle_launch.h"

typedef enum {
    MEMORY_DEVICE,
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED, // The program's own
    MEMORY_VARIABLE,   // A symbol that may be __managed__
    MEMORY_SYMBOL,
} MemoryKind;

typedef struct {
    intptr_t begin, end;
    MemoryKind kind;
    // Of device memory: unused bytes at each end. A footprint's box may overhang the elements that
    // are really touched, and some old programs read a little out of bounds.
    intptr_t slack;
    void *memory;   // To free
    bool is_common; // The home device gave it, as real pinned or managed memory
} Allocation;

// Whether the runtime calls are Heddle's. If not they are NVIDIA's, with real device pointers.
bool heddle_cuda_is_served(void);
// Keeps an error for cudaGetLastError, and gives it.
cudaError_t heddle_cuda_result(cudaError_t status);
extern __thread cudaError_t heddle_cuda_last_error;

// The program's threads take turns. In between these two, the calling thread stands in for the one
// record that they share, which is returned. They nest.
Thread *heddle_cuda_enter(void);
void heddle_cuda_leave(void);
// Destroys every stream and event, between those two.
void heddle_cuda_destroy_handles(void);

// The rest need heddle_cuda_enter.

// The allocation that holds an address or ends at it, or NULL.
const Allocation *heddle_heap_find(const volatile void *address);
// False if it overlaps another.
bool heddle_heap_add(Allocation allocation);
// Its bytes on the devices are lost.
void heddle_heap_remove(const Allocation *allocation);
// NULL past the last one.
const Allocation *heddle_heap_at(int index);
// Comes before the host touches these bytes.
void heddle_heap_acquire(const void *address, size_t bytes, AccessKind kind);
// Waits for every device, and ends the program if one has failed.
void heddle_heap_wait(void);

// Waits for a launch that may have used real managed memory, which the host may touch at any time.
void heddle_heap_finish_launch(void);

// home.c

// The device that every launch runs on, or NULL if there may be none or several.
Device *heddle_home(void);
// Makes room for device memory there.
void heddle_house(const Allocation *allocation);
// These take valid ranges. They give false, with nothing done, if the host must do the work.
bool heddle_copy_at_home(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                         size_t width, size_t rows);
bool heddle_fill_at_home(void *start, size_t pitch, int value, size_t width, size_t rows);

// shortcuts.c

// Makes a copy between valid ranges and gives true, if it has a better way than through the host.
bool heddle_copy_by_shortcut(void *to, const void *from, size_t bytes);
// Comes before these bytes change, as a copy may have borrowed them.
void heddle_settle_loans(const void *address, size_t bytes);

// threads.c: runs each thread of a launch on the host's cores. Gives how many of those it used.
int heddle_cuda_run_threads(const HeddleCudaShape *shape, void (*run_thread)(const void *body),
                            const void *body);

enum {
    WORTH_TRACKING_BYTES = 16 << 10,
    MOST_BLOCK_THREADS = 1024,
    MOST_SHARED_BYTES = 48 << 10,
};

#endif
