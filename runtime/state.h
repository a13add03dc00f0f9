// What the runtime keeps for the process and for each thread, and how it reports trouble.
#ifndef HEDDLE_STATE_H
#define HEDDLE_STATE_H

#include "device.h"

#include <pthread.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef enum {
    MODE_AUTO,
    MODE_CPU,
    MODE_OPENCL,
    MODE_CUDA,
    MODE_OFF,
} Mode;

// From the environment.
typedef struct {
    Mode mode;
    int device_count;      // Or 0
    int64_t device_memory; // Or 0
    int cpu_level;
    bool checks;
    double check_tolerance; // Or negative
    double start_seconds;   // Or negative
    char *statistics_path, *tuning_path;
} Settings;

enum {
    RECORD_BUCKETS = 128
};

// Every copy of the runtime in a process shares one. A change to it, or to anything that it leads
// to, needs a new version in the symbol's name.
typedef struct {
    int quiet; // One once started, less one for each reason to look at small calls
    pthread_once_t once;
    pthread_key_t thread_key;
    Settings settings;
    bool is_forked;         // So OpenMP's threads are gone
    bool has_lost_devices;  // They belong to the parent process
    bool may_use_devices;   // False once it is known that no call will
    bool has_user_cuda;     // The program uses CUDA itself, so pointers may be to device memory
    uint64_t library_loads; // When that was last looked into

    pthread_mutex_t device_lock; // Guards the rest of this paragraph, and every device
    Fleet cuda, opencl, ranks;
    Device *devices[PLACE_COUNT]; // By place
    int device_count;
    struct Staging *staging;
    struct SharedModule *shared_modules; // Those that every rank has

    pthread_mutex_t record_lock;
    struct Record *records[RECORD_BUCKETS], *first_record, *last_record;
    pthread_mutex_t tuning_lock;
    struct Tuning *tuning;
} State;

typedef struct {
    Device host; // The CPU, with this thread's spare memory
    struct Buffer *buffers;
    struct Scope *scope; // The innermost
    int originals;       // Regions whose original text is running and must be finished
    struct Check *check;
    struct SchemeMemory *schemes;
    double forgone_seconds;
    void *stack; // Found on first need
    size_t stack_size;
    bool has_stream;
    void *stream;
    // Set on the one record that all of a CUDA program's launches share: whether the buffer is in
    // device memory, which the program reaches only by launches and copies.
    bool (*keeps)(const struct Buffer *buffer);
    bool (*is_managed)(const void *address); // Likewise: the one device reaches it where it lies
    bool is_as_written; // The region in hand is a CUDA kernel's own code, so it is the original
} Thread;

// For code that may run before or while the runtime starts.
extern State heddle_shared_state __asm__(HEDDLE_STATE_NAME);
// Both start the runtime if need be.
State *heddle_state(void);
Thread *heddle_thread(void);
// How many threads the runtime may start from this one.
int heddle_thread_limit(void);
// Adds or removes one reason to look at small calls.
void heddle_watch_small_calls(bool watches);
// The mode's fleet, listed: OpenCL's, or for any other mode CUDA's. It needs the device lock.
Fleet *heddle_list_fleet(Mode mode);
// Keeps the library that holds this address loaded, since the state now points into it.
void heddle_pin_library(const void *address);

// user_cuda.c
void heddle_note_user_cuda(void);
void heddle_look_for_user_cuda(void);

// modules.c: the module that was registered with this hash, or NULL.
const HeddleModule *heddle_mpi_find_module(uint64_t hash);

_Noreturn void heddle_fail(const char *format, ...) PRINTF_LIKE(1);
void heddle_warn(const char *format, ...) PRINTF_LIKE(1);
// Zeroed memory for the runtime's own bookkeeping. It fails the program if there is none.
void *heddle_allocate(size_t count, size_t size);
// Like realloc, and it fails the program likewise.
void *heddle_reallocate(void *memory, size_t bytes);
double heddle_seconds(void);

// settings.c
void heddle_read_settings(Settings *settings);

#endif
