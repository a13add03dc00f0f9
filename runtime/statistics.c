// Keeps the records, and writes them as JSON Lines when the program ends.
#define _GNU_SOURCE
#include "statistics.h"

#include "state.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct Record {
    const HeddleRegion *region;
    const char *const *covers;
    const char *device;
    Counts counts;
    Record *next_in_bucket, *next;
    char reason[]; // Empty if there is none
};

Record *heddle_record(const HeddleRegion *region, const HeddlePlan *plan, const char *device,
                      const char *reason)
{
    State *state = heddle_state();
    if (state->settings.statistics_path == NULL)
        return NULL;
    reason = reason != NULL ? reason : "";
    pthread_mutex_lock(&state->record_lock);
    Record **bucket = &state->records[(uintptr_t)region / sizeof *region % RECORD_BUCKETS];
    Record *record = *bucket;
    while (record != NULL && (record->region != region || strcmp(record->device, device) != 0 ||
                              strcmp(record->reason, reason) != 0))
        record = record->next_in_bucket;
    bool is_new = record == NULL;
    if (is_new) {
        record = heddle_allocate(1, sizeof *record + strlen(reason) + 1);
        record->region = region;
        record->covers = plan != NULL ? plan->covers : region->loops;
        record->device = device;
        memcpy(record->reason, reason, strlen(reason) + 1);
        record->next_in_bucket = *bucket;
        *bucket = record;
        *(state->last_record != NULL ? &state->last_record->next : &state->first_record) = record;
        state->last_record = record;
    }
    pthread_mutex_unlock(&state->record_lock);
    if (is_new)
        heddle_pin_library(region);
    return record;
}

void heddle_record_add(Record *record, const Counts *counts)
{
    State *state = heddle_state();
    if (record == NULL || state->settings.statistics_path == NULL)
        return;
    pthread_mutex_lock(&state->record_lock);
    Counts *total = &record->counts;
    total->devices = GREATEST(total->devices, counts->devices);
    total->threads = GREATEST(total->threads, counts->threads);
    total->peak_device_bytes = GREATEST(total->peak_device_bytes, counts->peak_device_bytes);
    total->model_rate = GREATEST(total->model_rate, counts->model_rate);
    total->model_bandwidth = GREATEST(total->model_bandwidth, counts->model_bandwidth);
    total->calls += counts->calls;
    total->launches += counts->launches;
    total->bytes_to_device += counts->bytes_to_device;
    total->bytes_from_device += counts->bytes_from_device;
    total->bytes_between_devices += counts->bytes_between_devices;
    total->operations += counts->operations;
    total->kernel_bytes += counts->kernel_bytes;
    total->seconds += counts->seconds;
    pthread_mutex_unlock(&state->record_lock);
}

static void write_string(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *next = (const unsigned char *)text; *next != '\0'; next++) {
        if (*next < ' ')
            fprintf(file, "\\u%04x", *next);
        else
            fprintf(file, *next == '"' || *next == '\\' ? "\\%c" : "%c", *next);
    }
    fputc('"', file);
}

static void write_record(FILE *file, const Record *record)
{
    const Counts *counts = &record->counts;
    fputs("{\"function\": ", file);
    write_string(file, record->region->function);
    fprintf(file, ", \"region\": \"%s\"", record->region->name);
    fputs(", \"covers\": [", file);
    for (const char *const *place = record->covers; *place != NULL; place++) {
        fputs(place == record->covers ? "" : ", ", file);
        write_string(file, *place);
    }
    fprintf(file, "], \"device\": \"%s\"", record->device);
    if (record->reason[0] != '\0') {
        fputs(", \"reason\": ", file);
        write_string(file, record->reason);
    }
    if (record->reason[0] == '\0')
        fprintf(file,
                ", \"operations\": %.0f, \"kernel_bytes\": %.0f"
                ", \"model_rate\": %.0f, \"model_bandwidth\": %.0f",
                counts->operations, counts->kernel_bytes, counts->model_rate,
                counts->model_bandwidth);
    // In whole numbers, since the program's locale may have a decimal comma.
    int64_t nanoseconds = (int64_t)(counts->seconds * 1e9);
    fprintf(file,
            ", \"devices\": %" PRId64 ", \"threads\": %" PRId64 ", \"calls\": %" PRId64
            ", \"launches\": %" PRId64 ", \"seconds\": %" PRId64 ".%09" PRId64
            ", \"bytes_to_device\": %" PRId64 ", \"bytes_from_device\": %" PRId64
            ", \"bytes_between_devices\": %" PRId64 ", \"peak_device_bytes\": %" PRId64 "}\n",
            counts->devices, counts->threads, counts->calls, counts->launches,
            nanoseconds / 1000000000, nanoseconds % 1000000000, counts->bytes_to_device,
            counts->bytes_from_device, counts->bytes_between_devices, counts->peak_device_bytes);
}

void heddle_write_statistics(void)
{
    State *state = heddle_state();
    const char *path = state->settings.statistics_path;
    if (path == NULL)
        return;
    FILE *file = fopen(path, "we");
    pthread_mutex_lock(&state->record_lock);
    for (const Record *record = state->first_record; file && record; record = record->next)
        if (record->counts.calls > 0)
            write_record(file, record);
    pthread_mutex_unlock(&state->record_lock);
    if (file == NULL || fclose(file) != 0)
        heddle_warn("cannot write the statistics to %s: %s", path, strerror(errno));
}
