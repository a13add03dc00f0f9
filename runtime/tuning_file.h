// The tuning file: a header line, then one line for each kernel, device and size class.
//
//     heddle-tuning 1
//     matmul.c region0_gpu0 6f1c2d9ab0e47753 size=10,10,10 variant=128x128x16 device=cuda NVIDIA
//     H100
//
// The compiler reads it with this code too.
#ifndef HEDDLE_TUNING_FILE_H
#define HEDDLE_TUNING_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct TuningEntry {
    char file[128], kernel[128]; // The file's base name, with % escapes
    uint64_t hash;
    char size[96], variant[96], device[128];
    int line;
    struct TuningEntry *next;
} TuningEntry;

typedef struct {
    int line;
    const char *text;
} TuningError;

// Gives false, and no entries, for a damaged file.
bool heddle_tuning_parse(const char *text, TuningEntry **entries, TuningError *error);
void heddle_tuning_free(TuningEntry *entries);
// The header and the entries.
void heddle_tuning_print(FILE *output, const TuningEntry *entries);
void heddle_tuning_name_file(TuningEntry *entry, const char *path);

#endif
