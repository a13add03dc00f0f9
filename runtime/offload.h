// What the parts that run a plan on devices share.
#ifndef HEDDLE_OFFLOAD_H
#define HEDDLE_OFFLOAD_H

#include "buffer.h"
#include "call.h"
#include "partition.h"

// Uneven rows of a row table, copied side by side for the length of one call.
typedef struct {
    char *memory, *original; // The second is NULL if nothing is written
    int64_t bytes;
} Gathered;

typedef struct {
    Grid grid; // Over tracked addresses: the program's, gathered rows or, for a temporary, made up
    unsigned fixed_strides;
    HeddleFootprint footprint; // Of the plan
    HeddleBox hull;
    intptr_t begin; // Its lowest address
    View written;   // With short gaps filled
    Buffer *buffer;
    Gathered gathered;
    bool is_first_user;     // Of its buffer
    bool is_in_place;       // The first device is the host's cores, and uses the program's memory
    const CopyPlan *copies; // Of the whole buffer for the launch in hand, if it is the first user
} OffloadArray;

// One device's share of a launch.
typedef struct {
    bool has_points;
    HeddleValue *values, *interior;
    // One of each for every array. `inside` is all that the interior touches.
    HeddleFootprint *footprints;
    View *read, *written;
    HeddleBox *inside;
    int64_t steps, threads, scratch_bytes; // Of what it has queued
} Part;

// A launch, shared out.
typedef struct {
    const HeddleKernel *kernel;
    HeddleValue *values;
    int part_count;
    Part *parts;     // Part i runs on device i
    bool *is_folded; // By array: each part works on a copy of its own
    bool has_interiors;
} Cut;

enum {
    KEPT_CUTS = 16,
    LEAST_HELD_LAUNCHES = 12,
    MOST_HELD_LAUNCHES = 24,
};

// Launches that are held back, to run in bands.
typedef struct {
    Cut *cuts[MOST_HELD_LAUNCHES];
    int count;
    bool is_given_up;
    // The rest is of the last launches that were looked into.
    Cut *known[MOST_HELD_LAUNCHES];
    int known_count;
    int64_t known_cuts_made;
    int skew; // Or 0 if they cannot run in bands
    View *inside;
} Pass;

typedef struct {
    HeddleLauncher launcher;
    Call *call;
    int array_count, device_count;
    OffloadArray *arrays;
    Device **devices;
    double speeds[MAX_DEVICES];
    // For each device, one for each array.
    HeddleBox *needs[MAX_DEVICES];
    HeddleWindow *windows[MAX_DEVICES];

    Cut *cut; // Of the launch in hand
    Cut cuts[KEPT_CUTS];
    int64_t cuts_made;
    Pass pass;
    Access *accesses;     // Room for those of one buffer in one launch
    bool tracks_launches; // Copies are planned for each launch, and not once for the call
    bool is_one_launch;
    double launch_seconds; // The mean over the plan, were it all on the first device
    bool are_peers;        // The devices copy to each other directly
    int64_t slice_bytes[MAX_DEVICES];
    uint64_t places, uploading;
    Device *failed;
} Offload;

// Takes the next `count` items of a block of memory, or with NULL only counts their bytes.
static inline void *heddle_carve(char *memory, size_t *used, size_t count, size_t size)
{
    *used += count * size;
    return memory != NULL ? memory + *used - count * size : NULL;
}

// placement.c

// False, with a reason, if there is no room. `tile_room` is the plan's value of that name.
bool heddle_place_arrays(Offload *offload, int64_t tile_room);
// Whether the buffer may stay on its devices after the call.
bool heddle_stays(const Offload *offload, const Buffer *buffer);
// The bytes of a box that a kernel writes, with short gaps filled where that is safe.
View heddle_written_view(const OffloadArray *array, const HeddleBox *box);

// The bytes of a box that a kernel reads, with short gaps filled.
View heddle_read_view(const OffloadArray *array, const HeddleBox *box);

// cuts.c

// That of the launch in the call's values, or NULL.
Cut *heddle_find_cut(Offload *offload, const HeddleKernel *kernel);
// Sets the cut in hand for the launch in the call's values. False if it has yet to be worked out.
bool heddle_recall_cut(Offload *offload, const HeddleKernel *kernel);
void heddle_free_cuts(Offload *offload);

// split.c

// Sets the parts of the launch whose box is in the call's values.
void heddle_split_launch(Offload *offload, const HeddleKernel *kernel);
// Finds what each device needs, without running anything.
void heddle_rehearse(Offload *offload);
// The kernel's footprints over the box in these values.
void heddle_touch_box(const Offload *offload, const HeddleKernel *kernel, const HeddleValue *values,
                      HeddleFootprint *footprints);
// The hull of what the parts read and write of an array, and how they fold into it.
HeddleFootprint heddle_folded_footprint(const Offload *offload, int array);

// step.c

void heddle_run_launch(HeddleLauncher *launcher, const HeddleKernel *kernel);
// These three are of the cut in hand. `values` has a part's box, or a piece of it.
void heddle_run_cut(Offload *offload);
void heddle_run_box(Offload *offload, int part, HeddleValue *values);
void heddle_count_parts(Offload *offload, int64_t folded_bytes);
// Where a part finds an array.
int heddle_place_of(const Offload *offload, int part, const OffloadArray *array);
// Makes the copies for the cut in hand or, if launches are not tracked, for the whole plan.
void heddle_move_data(Offload *offload);
// Keeps the first device that is seen to have failed. `device` may be NULL.
void heddle_note_failure(Offload *offload, Device *device);

// passes.c

// Gives true if the launch in the call's values will run later. If not, all before it have run.
bool heddle_hold_launch(Offload *offload, const HeddleKernel *kernel);
// Runs the launches that are held.
void heddle_finish_pass(Offload *offload);

// fold.c

// One folded array's copies, for one launch.
typedef struct {
    int array;
    HeddleOperator op;
    char *start;  // What each copy holds at first
    View view;    // Of its box in the first device's window
    int64_t span; // Of that view
    // The devices' own windows and what those hold, which the copies stand in for.
    HeddleWindow windows[MAX_DEVICES];
    HeddleBox needs[MAX_DEVICES];
    Block blocks[MAX_DEVICES];
} Fold;

// Gives each part a copy that holds the operator's identity or, with no operator, the array.
void heddle_fold_begin(Offload *offload, int array, Fold *fold);
// Folds the copies, in order, into the array on the first device.
void heddle_fold_end(Offload *offload, Fold *fold);

// rows.c

// Copies uneven rows, and makes the array's grid lie over the copy. False if there is no room.
bool heddle_gather_rows(Offload *offload, int array);
// Stores what changed to the rows, if `stores`, and frees the copy.
void heddle_scatter_rows(Offload *offload, int array, bool stores);

#endif
