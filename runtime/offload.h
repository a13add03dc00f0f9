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
    bool is_folded; // In the launch in hand, each part folds into its own copy
} OffloadArray;

// One device's share of the launch in hand.
typedef struct {
    bool has_points;
    HeddleValue *values;
    HeddleFootprint *footprints;
    View *written;
} Part;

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

    const HeddleKernel *cut_kernel; // The launch that the parts are of
    HeddleValue *cut_values;
    int part_count;
    Part parts[MAX_DEVICES]; // Part i runs on device i
    Access *accesses;        // Room for those of one buffer in one launch
    bool tracks_launches;    // Copies are planned for each launch, and not once for the call
    bool are_peers;          // The devices copy to each other directly
    int64_t slice_bytes[MAX_DEVICES];
    uint64_t places, uploading;
    Device *failed;
} Offload;

// The bytes of a box that a kernel writes, with short gaps filled where that is safe.
View heddle_written_view(const OffloadArray *array, const HeddleBox *box);

// split.c

// Sets the parts of the launch whose box is in the call's values.
void heddle_split_launch(Offload *offload, const HeddleKernel *kernel);
// Finds what each device needs, without running anything.
void heddle_rehearse(Offload *offload);
// The hull of what the parts write to an array.
HeddleBox heddle_folded_box(const Offload *offload, int array);

// fold.c

// One folded array's copies, for one launch.
typedef struct {
    int array;
    HeddleOperator op;
    View view;                         // Of its box in the first device's window
    int64_t span;                      // Of that view
    HeddleWindow windows[MAX_DEVICES]; // The devices' own, which the copies stand in for
    Block blocks[MAX_DEVICES];
} Fold;

// Gives each part a copy that holds the operator's identity.
void heddle_fold_begin(Offload *offload, int array, Fold *fold);
// Folds the copies, in order, into the array on the first device.
void heddle_fold_end(Offload *offload, Fold *fold);

// rows.c

// Copies uneven rows, and makes the array's grid lie over the copy. False if there is no room.
bool heddle_gather_rows(Offload *offload, int array);
// Stores what changed to the rows, if `stores`, and frees the copy.
void heddle_scatter_rows(Offload *offload, int array, bool stores);

#endif
