// Predicts a call's time in the original code, on the CPU and on devices, and picks the least.
#include "choice.h"

#include <math.h>

// One core of a recent server.
static const double ORIGINAL_RATE = 3e9; // Operations per second in scalar code
static const double LANE_RATE = 7e9;     // In a contraction, for each float lane
static const double CORE_BANDWIDTH = 12e9;
static const double SOCKET_BANDWIDTH = 150e9;
static const double INSPECTION_RATE = 1.5e9;
static const double CALL_SECONDS = 0.6e-6;   // The guard, and this choice
static const double TEAM_SECONDS = 2e-6;     // Starting and joining threads, once per kernel
static const double KERNEL_SECONDS = 0.2e-6; // Starting one on the calling thread
static const double THREAD_SECONDS = 0.1e-6;

static const double UNTILED_SHARE = 0.2;        // Of a contraction's rate, in other kernels
static const double DEVICE_SERIAL_RATE = 0.5e9; // A kernel with no parallel axis
static const double TRANSFER_SECONDS = 20e-6;   // Starting copies and waiting for them
static const double JOINED_STEPS = 4;           // What time tiles divide the bytes and launches by
static const double REQUIRED_GAIN = 0.9;

const DeviceModel HEDDLE_FAST_DEVICE = {
    .float_rate = 45e12,
    .double_rate = 24e12,
    .bandwidth = 2.7e12,
    .link_bandwidth = 12e9,
    .launch_seconds = 4e-6,
    .memory = 80e9,
};

DeviceModel heddle_cpu_model(int threads, int cpu_level)
{
    int lanes = cpu_level >= 4 ? 16 : cpu_level == 3 ? 8 : 3;
    return (DeviceModel){
        .float_rate = LANE_RATE * lanes * threads,
        .double_rate = LANE_RATE * lanes * threads / 2,
        .bandwidth = fmin(CORE_BANDWIDTH * threads, SOCKET_BANDWIDTH),
        .launch_seconds = threads > 1 ? TEAM_SECONDS + THREAD_SECONDS * threads : KERNEL_SECONDS,
    };
}

static double kernel_seconds(const DeviceModel *device, const HeddleCost *cost, bool uses_doubles)
{
    double rate = uses_doubles ? device->double_rate : device->float_rate;
    double untiled = fmax(cost->operations - cost->tiled_operations - cost->serial_operations, 0);
    double arithmetic = cost->tiled_operations / rate + untiled / (rate * UNTILED_SHARE);
    return fmax(arithmetic, cost->bytes / device->bandwidth);
}

static double original_seconds(const Work *work)
{
    const HeddleCost *cost = work->cpu != NULL ? work->cpu : work->device;
    // Scalar loops fall short of the bandwidth that vector loops reach.
    return fmax(cost->operations / ORIGINAL_RATE, cost->bytes / (0.8 * CORE_BANDWIDTH));
}

static double cpu_seconds(const Machine *machine, const Work *work, int threads)
{
    DeviceModel cpu = heddle_cpu_model(threads, machine->cpu_level);
    return CALL_SECONDS + kernel_seconds(&cpu, work->cpu, work->uses_doubles) +
           work->cpu->serial_operations / ORIGINAL_RATE + work->cpu->launches * cpu.launch_seconds +
           work->inspection_steps / INSPECTION_RATE;
}

// Each further device adds a launch and a trade of halos.
double heddle_device_seconds(const Machine *machine, const Work *work, int count)
{
    HeddleCost cost = *work->device;
    if (count == 1 && work->joins_steps && cost.launches >= JOINED_STEPS &&
        2 * work->array_bytes <= machine->device.memory) {
        cost.bytes /= JOINED_STEPS;
        cost.launches /= JOINED_STEPS;
    }
    double launch = machine->device.launch_seconds * (count > 1 ? 3 * count : 1);
    return kernel_seconds(&machine->device, &cost, work->uses_doubles) / count +
           cost.serial_operations / DEVICE_SERIAL_RATE + cost.launches * launch +
           work->inspection_steps / INSPECTION_RATE;
}

double heddle_copy_seconds(const Machine *machine, double bytes)
{
    return bytes > 0 ? TRANSFER_SECONDS + bytes / machine->device.link_bandwidth : 0;
}

static Choice choose_on_host(const Machine *machine, const Work *work, double *seconds)
{
    Choice choice = {SITE_ORIGINAL, 1, 0, work->forgone_seconds};
    *seconds = original_seconds(work);
    double to_beat = *seconds * REQUIRED_GAIN;
    // Teams of other sizes would make OpenMP end and restart its threads.
    const int teams[] = {1, machine->threads};
    for (int i = 0; i < 2 && work->cpu != NULL; i++) {
        double predicted = cpu_seconds(machine, work, teams[i]);
        if (predicted < to_beat) {
            choice.site = SITE_CPU;
            choice.count = teams[i];
            *seconds = to_beat = predicted;
        }
    }
    return choice;
}

// The best number of devices that can hold the arrays, or 0.
static int choose_device_count(const Machine *machine, const Work *work)
{
    int best = 0;
    for (int count = 1; count <= machine->device_count && work->device != NULL; count++) {
        if (work->array_bytes > machine->device.memory * count)
            continue;
        if (best == 0 || heddle_device_seconds(machine, work, count) <
                             heddle_device_seconds(machine, work, best) * REQUIRED_GAIN)
            best = count;
    }
    return best;
}

Choice heddle_choose(const Machine *machine, const Work *work)
{
    double on_host = 0;
    Choice choice = choose_on_host(machine, work, &on_host);
    int count = choice.device_count = choose_device_count(machine, work);
    if (count == 0)
        return choice;
    // What the host fetches will most likely have to go back.
    on_host += 2 * heddle_copy_seconds(machine, work->bytes_to_fetch);
    double copies = heddle_copy_seconds(machine, work->bytes_to_device) +
                    heddle_copy_seconds(machine, work->bytes_to_host);
    double each_time =
        heddle_device_seconds(machine, work, count) + (work->stays_resident ? 0 : copies);
    double once = machine->start_seconds + (work->stays_resident ? copies : 0);
    if (each_time >= on_host * REQUIRED_GAIN)
        return choice;
    choice.forgone_seconds += on_host - each_time;
    if (choice.forgone_seconds < once)
        return choice;
    return (Choice){SITE_DEVICE, count, count, 0};
}
