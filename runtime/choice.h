// The model that picks where a call runs. It works from descriptions alone and measures nothing, so
// the same calls always get the same choices.
#ifndef HEDDLE_CHOICE_H
#define HEDDLE_CHOICE_H

#include "heddle_runtime.h"

// Rates are per second, and are what tuned code sustains.
typedef struct {
    double float_rate, double_rate; // Operations in contractions
    double bandwidth;               // To its own memory
    double link_bandwidth;          // To the host's
    double launch_seconds;
    double memory; // Bytes
} DeviceModel;

typedef struct {
    int threads, cpu_level;
    int device_count;
    DeviceModel device;
    double start_seconds; // Still to be paid before a device can be used
} Machine;

typedef struct {
    const HeddleCost *cpu, *device; // NULL without such a plan
    bool uses_doubles;
    bool joins_steps; // One device with room for spare grids takes several time steps in each pass
    double inspection_steps; // Of an inspector that must run before any plan
    double array_bytes;      // What the devices must hold
    double bytes_to_device;  // Needed there, and only on the host now
    double bytes_to_host;    // Written, and so to be brought back
    double bytes_to_fetch;   // Needed, and only on a device now
    bool stays_resident;     // Later calls may reuse the copies
    // The time that earlier calls lost by not using a device. Once it matches the one-off costs of
    // moving there, they are paid.
    double forgone_seconds;
} Work;

typedef enum {
    SITE_ORIGINAL,
    SITE_CPU,
    SITE_DEVICE,
} Site;

typedef struct {
    Site site;
    int count;              // Of threads or devices
    int device_count;       // The best number of devices, were they used; 0 if none will do
    double forgone_seconds; // For the next call
} Choice;

// An NVIDIA H100, which stands for the devices until a driver has been started.
extern const DeviceModel HEDDLE_FAST_DEVICE;

Choice heddle_choose(const Machine *machine, const Work *work);
DeviceModel heddle_cpu_model(int threads, int cpu_level);
// Kernels and launches on this many devices, and copies between them and the host.
double heddle_device_seconds(const Machine *machine, const Work *work, int count);
double heddle_copy_seconds(const Machine *machine, double bytes);

#endif
