// The tuning file: a header line, then one line for each kernel, device and size class, and one for
// the table of each predicted array.
//
//     heddle-tuning 1
//     matmul.c region0_gpu0 6f1c2d9ab0e47753 size=10,10,10 variant=128x128x16 device=cuda H100
//     blur.c blur_9_in 0c4e5d11a7f2b968 step=2^-3 table=2051,1803,...
//
// The compiler reads it with this code too.
#ifndef HEDDLE_TUNING_FILE_H
#define HEDDLE_TUNING_FILE_H

#include "heddle_runtime.h"

enum {
    TUNING_WIDEST_STEP = 96, // Floats hold the largest correction
    TUNING_STEP_PARTS = 1000,
    TUNING_MOST_PARTS = 999999999,
};

// Whole numbers, so that the program's locale does not matter.
typedef struct {
    int step;                            // Entries are 2 to this power apart
    int corrections[HEDDLE_CORRECTIONS]; // In parts of a step
} TuningTable;

typedef struct TuningEntry {
    char file[128], kernel[128]; // The file's base name, with % escapes
    uint64_t hash;
    char size[96], variant[96], device[128];
    bool is_table; // It has that in place of a size, a variant and a device
    TuningTable table;
    int line;
    struct TuningEntry *next;
} TuningEntry;

typedef struct {
    int line;
    const char *text;
} TuningError;

// Gives false, and no entries, for a damaged file. A NUL must follow the text.
bool heddle_tuning_parse(const char *text, size_t size, TuningEntry **entries, TuningError *error);
void heddle_tuning_free(TuningEntry *entries);
// The header and the entries.
void heddle_tuning_print(FILE *output, const TuningEntry *entries);
void heddle_tuning_name_file(TuningEntry *entry, const char *path);

#endif
