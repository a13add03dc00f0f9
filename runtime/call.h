// One call of a region, and the steps that it goes through.
#ifndef HEDDLE_CALL_H
#define HEDDLE_CALL_H

#include "state.h"
#include "statistics.h"

// One of the user's arrays, as this call found it.
typedef struct {
    // Evenly spaced rows of a row table make an ordinary grid. For uneven ones it describes a row
    // that starts at address 0, with a stride of 0 for the subscripts that pick it.
    Grid grid;
    HeddleBox hull;    // Of what the source reads and writes
    char *const *rows; // The outermost table, or NULL
    int table_depth;
    const HeddleTable *tables;
    bool has_uneven_rows;
    bool is_on_device; // The program passed a pointer to a CUDA device's memory
} CallArray;

typedef struct {
    const HeddleRegion *region;
    HeddleValue *values;
    const HeddlePeek *peeks;
    double iterations;
    State *state;
    Thread *thread;

    // One of each for every array.
    HeddleLayout *layouts;
    HeddleFootprint *footprints; // Of the source
    CallArray *arrays;

    int cuda_owner; // The device that holds the arrays which are on one, or -1
    bool is_inspected;
    bool lacks_room; // On the devices that it was last given
    bool is_guarded; // The guard holds, so the footprints can be trusted
    char reason[MESSAGE_SIZE];
    int64_t *row_order; // The memory of that array, if the region has one
    Record *record;
    Counts counts;
    struct Calculation *calculation; // If the call is only imagined; its arrays do not exist
} Call;

// What generated code hands its launches to.
struct HeddleLauncher {
    void (*launch)(HeddleLauncher *launcher, const HeddleKernel *kernel);
    const HeddlePlan *plan;
};

// Sets the call's reason, and gives false.
bool heddle_refuse(Call *call, const char *format, ...) PRINTF_LIKE(2);

// guard.c

// Tidies footprints that generated code filled.
void heddle_tidy_footprints(const HeddleRegion *region, HeddleFootprint *footprints);
// Tests the clauses, and finds the layouts and footprints.
bool heddle_describe(Call *call);
bool heddle_uses_doubles(const HeddleRegion *region);
bool heddle_has_unbounded_array(const Call *call);
// Whether the plans' assumptions hold, and, if the boxes are to be copied, that they can be.
bool heddle_guard(Call *call, bool will_copy);
// Whether the bytes can be read. If the system will not say, those that are uncertain cannot.
bool heddle_is_readable(intptr_t begin, intptr_t end, bool is_uncertain);

// overlap.c

// Whether the same subscripts of two arrays name the same element.
bool heddle_is_same_memory(const Call *call, int first, int second);
// Needs the hulls. False, with a reason, if what is written overlaps anything that it must not.
bool heddle_check_overlaps(Call *call);

// tables.c

// Reads an array's tables, and makes a grid of its rows if they are evenly spaced.
bool heddle_locate_rows(Call *call, int index);
// About how many rows the guard would have to look at.
double heddle_row_count(const Call *call);
// The tables of one level that the hull goes through, and the pointers that it takes from one.
int64_t heddle_table_count(const CallArray *array, int level);
View heddle_table_view(const CallArray *array, int level, int64_t index);
// The address of an element in the program's memory.
intptr_t heddle_element_address(const CallArray *array, const int64_t *subscripts);
// The bytes of a box, or of one of its rows where they are uneven.
int64_t heddle_piece_count(const CallArray *array, const HeddleBox *box);
View heddle_piece(const CallArray *array, const HeddleBox *box, int64_t index);
// The subscripts that pick that row.
void heddle_piece_subscripts(const CallArray *array, const HeddleBox *box, int64_t index,
                             int64_t *subscripts);

// row_order.c

// Whether the source swaps the pointers in this array's table.
bool heddle_swaps_rows(const HeddleRegion *region, int index);
// Gives a described call's row order its memory, if it has one.
bool heddle_start_row_order(Call *call);
// Frees that, and if the kernels' work stands, first puts the table in that order.
void heddle_finish_row_order(Call *call, bool has_run);

// launch.c

typedef struct {
    Call *call;
    Device *device;
    const HeddleKernel *kernel;
    HeddleValue *values;
    const HeddleWindow *windows;
    const HeddleBox *boxes; // What each window holds
    bool continues_sums;    // Another part has their first terms
    // Set by the launch.
    int64_t steps, threads, scratch_bytes;
} Launch;

// The window of a grid in an allocation, with the grid's base as its offset.
HeddleWindow heddle_window(void *memory, const Grid *grid, unsigned fixed_strides);
Grid heddle_window_grid(const HeddleWindow *window);
// Whether a launch over this box does nothing.
bool heddle_launch_is_empty(const HeddleKernel *kernel, const HeddleValue *values);
// Queues the right variant.
void heddle_run_kernel(Launch *launch);
// Queues one variant; false if its requirement does not hold.
bool heddle_run_variant(Launch *launch, int variant);
// The variant that runs without tuning, or -1.
int heddle_default_variant(const Launch *launch);

// cpu.c and offload.c. They give false, with a reason, if the host's memory is still as it was.

bool heddle_run_on_cpu(Call *call, int threads);
bool heddle_run_on_devices(Call *call, const HeddlePlan *plan, Device **devices, int count);

#endif
