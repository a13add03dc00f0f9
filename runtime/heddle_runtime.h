// The interface between generated host code and the runtime. A region is a set of constant tables
// and a few small functions over its values; the runtime makes every decision.
#ifndef HEDDLE_RUNTIME_H
#define HEDDLE_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// For code that runs once per call or launch, where compile time matters more than speed.
#ifdef __clang__
#define HEDDLE_COLD __attribute__((optnone, noinline)) static
#else
#define HEDDLE_COLD __attribute__((optimize("O0"))) static
#endif
#define HEDDLE_ENTRY __attribute__((visibility("hidden")))

enum {
    HEDDLE_MAX_RANK = 8,
    HEDDLE_MAX_TABLE_DEPTH = 3,
    HEDDLE_MAX_STEPS = 16,
    HEDDLE_CORRECTIONS = 32,        // In the table of a HeddlePrediction
    HEDDLE_SMALL_ITERATIONS = 4096, // Less work than this never repays the guard
};

// A region's values are an array of these. It starts with the box of the launch in hand: the lower
// and upper bound of each axis in turn.
typedef union {
    int64_t i64;
    uint64_t u64;
    int32_t i32;
    uint32_t u32;
    int16_t i16;
    uint16_t u16;
    int8_t i8;
    uint8_t u8;
    float f32;
    double f64;
    void *pointer;
} HeddleValue;

typedef enum {
    HEDDLE_UNSIGNED,
    HEDDLE_SIGNED,
    HEDDLE_REAL,
} HeddleNumberKind;

typedef enum {
    HEDDLE_NO_OPERATOR,
    HEDDLE_ADD,
    HEDDLE_MULTIPLY,
    HEDDLE_MINIMUM,
    HEDDLE_MAXIMUM,
    HEDDLE_BIT_AND,
    HEDDLE_BIT_OR,
    HEDDLE_BIT_XOR,
} HeddleOperator;

// Arrays

// A subscript s picks pointer number s * step + offset of a table.
typedef struct {
    int step, offset;
} HeddleTable;

typedef struct {
    const char *name;
    HeddleNumberKind kind;
    int size, rank;
    int family; // Arrays of the same nonzero family never overlap
    bool is_temporary;
    bool is_cell;    // A scalar of the user's function, held among the values
    int table_depth; // How many subscripts pick a pointer
    HeddleTable tables[HEDDLE_MAX_TABLE_DEPTH];
    // If such a cell ends as a NaN or as the infinity that always wins, the original must run too.
    HeddleOperator veto;
    bool is_read_ahead; // Kernels read elements that the source may stop short of
    bool is_dead_after;
    bool is_approximate; // Predicted values reach it
    // Bit d: stride d is part of the text of CPU or GPU routines, so every window keeps it.
    uint8_t cpu_fixed_strides, gpu_fixed_strides;
    bool must_hold_numbers; // Kernels would keep a NaN that fmax or fmin drops
    int orders; // Of a row order, which the runtime allocates: 1 + the index of its row table; or 0
} HeddleArray;

typedef struct {
    int64_t lower, upper; // The upper bound is outside
} HeddleRange;

// Where an array lies in this call. Of a temporary, only the fixed strides are given.
typedef struct {
    void *base;
    int64_t strides[HEDDLE_MAX_RANK]; // In elements
    int64_t declared_extent;          // In elements past the base, or 0
    HeddleRange swapped;              // Of a row order: the columns in which kernels swap rows
} HeddleLayout;

typedef struct {
    bool is_touched;
    HeddleRange ranges[HEDDLE_MAX_RANK];
} HeddleBox;

// Generated functions fill one for each array of the region, which starts as zeros.
typedef struct {
    HeddleBox read, written;
    bool fills_written; // Every element of `written` is stored to
    bool is_uncertain;  // Data decides, so the boxes may reach past the allocation
    bool is_unbounded;  // The boxes only tell whether the array is read and written
    // Of a kernel: it only folds values into the array, so each device may fold into its own copy.
    HeddleOperator folds;
} HeddleFootprint;

// An array as a routine sees it.
typedef struct {
    void *memory;   // A device's allocation, or NULL on the host
    int64_t offset; // Of element [0][0]..., in bytes; on the host, its address
    int64_t strides[HEDDLE_MAX_RANK];
    int size, rank;
    uint8_t fixed_strides;
    const void *on_host; // How the host holds it, if that copy stays current through the call
} HeddleWindow;

// Routines and kernels

typedef enum {
    HEDDLE_READ_WINDOW,    // Of array `index`
    HEDDLE_WRITTEN_WINDOW, // Of array `index`
    HEDDLE_STRIDE,         // Of array `index`, along dimension `detail`
    HEDDLE_VALUE,          // Value `index`, of `detail` bytes
    HEDDLE_SCRATCH,
    HEDDLE_THREAD_LIMIT,
} HeddleParameterKind;

typedef struct {
    uint8_t kind, detail;
    uint16_t index;
} HeddleParameter;

typedef struct {
    const char *name;
    int number; // Among the module's CPU routines, or its GPU routines
    int parameter_count;
    const HeddleParameter *parameters;
    int (*call)(const HeddleValue *arguments); // CPU: gives the number of threads that ran
    int block[3];                              // GPU; zeros where each launch gives its own
    int shared_bytes;                          // GPU: of such a launch, past those in its text
} HeddleRoutine;

typedef struct {
    const char *name;
    int step_count;
    const HeddleRoutine *const *steps;
} HeddleVariant;

// What variants may ask of the place where they run.
typedef struct {
    int64_t thread_limit, processor_count, block_thread_limit, shared_byte_limit, warp_width;
    int64_t compute_capability, cpu_level;
} HeddleLimits;

// A variant, sized for one launch.
typedef struct {
    const HeddleWindow *windows; // Given by the runtime
    bool is_preferred;
    bool continues_sums; // Given too: another device's part has their first terms
    int64_t scratch_bytes;
    int64_t grids[HEDDLE_MAX_STEPS][3]; // GPU: blocks of each step
    int block[3], shared_bytes;         // GPU: for a routine that has no block of its own
    // Given by the runtime for each array: what the window holds, and what the source touches.
    const HeddleBox *held;
    const HeddleFootprint *touched;
} HeddleSetup;

typedef void HeddleTouch(const HeddleValue *values, HeddleFootprint *footprints);

typedef struct {
    const char *name;
    uint64_t hash; // Of what it computes
    int axis_count, sum_axis_count;
    uint32_t divisible_axes; // Bit a: devices may share out axis a, if their writes stay apart
    HeddleTouch *touch;      // Of the box; NULL if the plan only runs in place
    // Adds the values that depend on the box. Gives false if the variant's requirement fails.
    bool (*set_up)(HeddleValue *values, const HeddleLimits *limits, int variant,
                   HeddleSetup *setup);
    int variant_count;
    const HeddleVariant *variants;
    bool writes_apart; // No point writes an element that another touches, other than by a fold
} HeddleKernel;

// Regions

typedef struct {
    double operations, serial_operations, tiled_operations, bytes, launches;
} HeddleCost;

typedef struct HeddleLauncher HeddleLauncher;

typedef struct {
    HeddleTouch *touch;
    void (*estimate)(const HeddleValue *values, HeddleCost *cost);
    // Calls heddle_launch for each launch, and does nothing else, so it can be rehearsed.
    void (*run)(HeddleValue *values, HeddleLauncher *launcher);
    int kernel_count;
    const HeddleKernel *kernels;
    const char *const *covers; // Ends with NULL
    // The value that tells it how many bytes a block may fill with several time steps; or 0.
    int tile_room_slot;
} HeddlePlan;

typedef struct {
    const void *bytes;
    int architecture;
    bool is_ptx;
} HeddleCudaImage;

// The code of one source file.
typedef struct {
    const char *path;
    uint64_t hash; // Names it to other ranks
    const char *opencl_source;
    int cuda_image_count;
    const HeddleCudaImage *cuda_images;
    int gpu_routine_count, cpu_routine_count;
    const HeddleRoutine *const *cpu_routines; // By number, if other ranks may run them
    const char *tuning;                       // The entries of a tuning file, or NULL
} HeddleModule;

// Kernels load only every other row of the array `source`, which they see as the array `kept`. With
// four loaded elements a, b, c and d in a line, the one between b and c is their mean plus the
// entry of a table at (a - b - c + d) * table[HEDDLE_CORRECTIONS] + HEDDLE_CORRECTIONS / 2, rounded
// down.
typedef struct {
    uint64_t hash;
    int source, kept, dimension;
} HeddlePrediction;

// A value that the entry loaded ahead of the region. No write may reach it.
typedef struct {
    const void *address; // NULL if it was not loaded
    size_t size;
} HeddlePeek;

typedef struct {
    const HeddleModule *module;
    const char *name, *function;
    int line;
    const char *const *loops; // Ends with NULL
    int value_count, array_count, peek_count, coinciding_count;
    const HeddleArray *arrays;
    const int (*coinciding)[2]; // Pairs of arrays that may be the very same memory
    // Gives the reason of the first clause that fails. Otherwise it fills the layouts, and the
    // footprints of the source in the user's arrays.
    const char *(*describe)(HeddleValue *values, HeddleLayout *layouts,
                            HeddleFootprint *footprints);
    // Makes uncertain and unbounded footprints exact by running the subscripts; or NULL.
    void (*inspect)(const HeddleValue *values, const HeddleLayout *layouts,
                    HeddleFootprint *footprints);
    double (*inspection_steps)(const HeddleValue *values); // An estimate, if there is an inspector
    const HeddlePlan *cpu, *gpu;                           // Either may be NULL
    double *small_iterations; // Calls up to this size are known to gain nothing
    int prediction_count;
    const HeddlePrediction *predictions;
    const HeddlePlan *ranks; // For the cores of several ranks; it may be `cpu`
} HeddleRegion;

// What the text around a region does next.
typedef enum {
    HEDDLE_RUN_ORIGINAL,
    HEDDLE_DONE,
    HEDDLE_RUN_AND_FINISH, // The original, and then heddle_finish_original
    HEDDLE_RUN_AND_CHECK,  // The same, with each written scalar compared in between
} HeddleOutcome;

// The state that all copies of the runtime in a process share. Its first word is positive while
// small calls need no attention.
extern int heddle_state_v2[];
#define HEDDLE_STATE_NAME "heddle_state_v2"

HeddleOutcome heddle_run(const HeddleRegion *region, HeddleValue *values, const HeddlePeek *peeks,
                         double iterations);
// The box is in the values.
void heddle_launch(HeddleLauncher *launcher, int kernel);
void heddle_finish_original(void);
// The same as a cleanup function of the outcome, for an original that may leave by a jump.
void heddle_leave_original(const int *outcome);
void heddle_check_integer(const char *name, long expected, long actual);
void heddle_check_real(const char *name, double expected, double actual, int size);
const void *heddle_window_host_address(const HeddleWindow *window, const int64_t *subscripts);
bool heddle_window_is_aligned(const HeddleWindow *window, int64_t bytes, const int64_t *subscripts);
// Lists the devices found, and why a back end has none.
void heddle_print_devices(FILE *output);
// Lets other ranks find the module. It is called before they start.
void heddle_mpi_register(const HeddleModule *module);

// Residency. A scope keeps its thread's data on the devices from one region to the next.
enum {
    HEDDLE_SCOPE_AUTOMATIC, // All data stays, and host code acquires what it touches
    HEDDLE_SCOPE_OPAQUE,    // Only promised data stays
};

int heddle_scope_open(int kind);
// Also closes any scope opened since.
void heddle_scope_close(int *token);
// Only regions touch these bytes until the innermost scope closes.
void heddle_scope_promise(const volatile void *address, unsigned long bytes);
// Comes before host code touches these bytes. With no count of bytes, it may touch any.
void heddle_acquire(const volatile void *address, unsigned long bytes, int writes);
// Gives back everything but promised data.
void heddle_acquire_all(void);

static inline bool heddle_is_quiet(void)
{
    return __atomic_load_n(&heddle_state_v2[0], __ATOMIC_RELAXED) > 0;
}

static inline bool heddle_is_small(double iterations, const double *small_iterations)
{
    double limit;
    __atomic_load(small_iterations, &limit, __ATOMIC_RELAXED);
    return iterations <= limit && heddle_is_quiet();
}

static inline const void *heddle_peek(HeddlePeek *peek, const void *address, size_t size)
{
    *peek = (HeddlePeek){address, size};
    if (!heddle_is_quiet())
        heddle_acquire(address, size, false);
    return address;
}

// An inspector starts a box with this, and then notes each subscript of each access.
static inline HeddleBox heddle_untouched_box(void)
{
    HeddleBox box = {0};
    for (int dimension = 0; dimension < HEDDLE_MAX_RANK; dimension++)
        box.ranges[dimension] = (HeddleRange){INT64_MAX, INT64_MIN};
    return box;
}

static inline void heddle_note(HeddleBox *box, int dimension, int64_t subscript)
{
    HeddleRange *range = &box->ranges[dimension];
    box->is_touched = true;
    range->lower = subscript < range->lower ? subscript : range->lower;
    range->upper = subscript < range->upper ? range->upper : subscript + 1;
}

static inline int64_t heddle_box_bound(const HeddleBox *box, int64_t dimension, bool is_upper)
{
    if (!box->is_touched)
        return 0;
    return is_upper ? box->ranges[dimension].upper : box->ranges[dimension].lower;
}

// Whether the device holds the same elements of two flat arrays, so many bytes apart.
static inline bool heddle_holds_field(const HeddleSetup *setup, int first, int other, int64_t bytes)
{
    const HeddleWindow *windows = setup->windows;
    const HeddleBox *held = setup->held;
    return windows[first].memory == windows[other].memory &&
           windows[first].offset + bytes == windows[other].offset && held[first].is_touched &&
           held[other].is_touched && held[first].ranges[0].lower == held[other].ranges[0].lower &&
           held[first].ranges[0].upper == held[other].ranges[0].upper;
}

#define heddle_has_field(first, other, bytes) heddle_holds_field(setup, first, other, bytes)
#define heddle_held_bound(array, dimension, is_upper, ...)                                         \
    heddle_box_bound(&setup->held[array], dimension, is_upper)
#define heddle_written_bound(array, dimension, is_upper, ...)                                      \
    heddle_box_bound(&setup->touched[array].written, dimension, is_upper)
#define heddle_is_on_host(array, ...) (setup->windows[array].on_host != NULL)
#define heddle_host_address(array, ...)                                                            \
    heddle_window_host_address(&setup->windows[array], (const int64_t[]){__VA_ARGS__})
#define heddle_is_aligned(array, bytes, ...)                                                       \
    heddle_window_is_aligned(&setup->windows[array], bytes, (const int64_t[]){__VA_ARGS__})

#endif
