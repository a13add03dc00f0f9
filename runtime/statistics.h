// What HEDDLE_STATS records: one entry for each region and place where it ran.
#ifndef HEDDLE_STATISTICS_H
#define HEDDLE_STATISTICS_H

#include "heddle_runtime.h"

typedef struct {
    int64_t devices, threads, peak_device_bytes; // The most
    int64_t calls, launches;                     // The rest are sums
    int64_t bytes_to_device, bytes_from_device, bytes_between_devices;
    double seconds;
    double operations, kernel_bytes;    // As the plan estimates them
    double model_rate, model_bandwidth; // The most that the model allows the devices in use
} Counts;

typedef struct Record Record;

// `plan` is NULL and `reason` is not for the original code. Gives NULL if nothing is recorded.
Record *heddle_record(const HeddleRegion *region, const HeddlePlan *plan, const char *device,
                      const char *reason);
// The record may be NULL.
void heddle_record_add(Record *record, const Counts *counts);
void heddle_write_statistics(void);

#endif
