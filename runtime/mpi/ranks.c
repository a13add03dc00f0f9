// Starts MPI before main, and makes the devices of all ranks a fleet of rank 0. The other ranks
// serve it and never enter main. `heddle cc --mpi` builds this folder with the system's mpicc.
#include "protocol.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double RANK_BANDWIDTH = 5e9, RANK_LAUNCH_SECONDS = 1e-6;

static Device host;

static const Offer *offer_of(const Device *device)
{
    return device->identity;
}

// `extra` bytes follow the command.
static void *give(const Device *device, Command *command, size_t extra)
{
    int rank = offer_of(device)->rank;
    command->device = offer_of(device)->device;
    if (rank == 0)
        return heddle_mpi_obey(command);
    MPI_Send(command, (int)(sizeof *command + extra), MPI_BYTE, rank, TAG_COMMAND, MPI_COMM_WORLD);
    void *memory = NULL;
    if (command->kind == COMMAND_ALLOCATE || command->kind == COMMAND_WAIT)
        MPI_Recv(&memory, sizeof memory, MPI_BYTE, rank, TAG_REPLY, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return memory;
}

static void start(Device *device)
{
    (void)device;
}

static void *allocate(Device *device, int64_t bytes)
{
    return give(device, &(Command){COMMAND_ALLOCATE, .width = bytes}, 0);
}

static void release(Device *device, void *memory)
{
    give(device, &(Command){COMMAND_RELEASE, .to.memory = memory}, 0);
}

static void upload(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    const Offer *offer = offer_of(device);
    if (offer->rank == 0) {
        Device *own = heddle_mpi_lent(offer->device);
        own->backend->upload(own, to, from, width, rows);
        return;
    }
    give(device, &(Command){COMMAND_RECEIVE, .to = to, .width = width, .rows = rows}, 0);
    heddle_mpi_send(&host, from, width, rows, offer->rank);
}

static void download(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    const Offer *offer = offer_of(device);
    if (offer->rank == 0) {
        Device *own = heddle_mpi_lent(offer->device);
        own->backend->download(own, to, from, width, rows);
        return;
    }
    give(device, &(Command){COMMAND_SEND, .from = from, .width = width, .rows = rows}, 0);
    heddle_mpi_receive(&host, to, width, rows, offer->rank);
}

static void copy(Device *device, Spot to, Device *source, Spot from, int64_t width, int64_t rows)
{
    int to_rank = offer_of(device)->rank, from_rank = offer_of(source)->rank;
    if (to_rank == from_rank) {
        give(device,
             &(Command){COMMAND_COPY, .peer = offer_of(source)->device, .to = to, .from = from,
                        .width = width, .rows = rows},
             0);
        return;
    }
    Command send = {COMMAND_SEND, .peer = to_rank, .from = from, .width = width, .rows = rows};
    Command receive = {COMMAND_RECEIVE, .peer = from_rank, .to = to, .width = width, .rows = rows};
    // Rank 0 blocks in its own side, so the other must know first.
    if (from_rank != 0)
        give(source, &send, 0);
    give(device, &receive, 0);
    if (from_rank == 0)
        give(source, &send, 0);
}

static int64_t launch(Device *device, const Dispatch *dispatch)
{
    const HeddleRoutine *routine = dispatch->routine;
    size_t argument_bytes = routine->parameter_count * sizeof(Argument);
    size_t name_bytes = strlen(routine->name) + 1;
    Command *command = heddle_allocate(1, sizeof *command + argument_bytes + name_bytes);
    *command = (Command){COMMAND_LAUNCH, .module = dispatch->module->hash,
                         .routine = routine->number, .argument_count = routine->parameter_count,
                         .shared_bytes = routine->shared_bytes};
    memcpy(command->arguments, dispatch->arguments, argument_bytes);
    memcpy(&command->arguments[routine->parameter_count], routine->name, name_bytes);
    int64_t threads = 1;
    for (int axis = 0; axis < 3; axis++) {
        command->grid[axis] = dispatch->grid[axis];
        command->block[axis] = routine->block[axis];
        threads *= dispatch->grid[axis] * routine->block[axis];
    }
    give(device, command, argument_bytes + name_bytes);
    free(command);
    return device->runs_cpu_routines ? device->limits.thread_limit : threads;
}

static void wait_for(Device *device)
{
    give(device, &(Command){.kind = COMMAND_WAIT}, 0);
}

static void set_aside(Device *device, bool is_aside)
{
    give(device, &(Command){COMMAND_SET_ASIDE, .width = is_aside}, 0);
}

static bool reaches(Device *device, Device *source)
{
    (void)device, (void)source;
    return true;
}

// It takes its name, and whether it can be set aside, from the devices that the ranks lend.
static Backend backend = {
    .start = start,
    .allocate = allocate,
    .release = release,
    .upload = upload,
    .download = download,
    .copy = copy,
    .launch = launch,
    .wait = wait_for,
    .reaches = reaches,
};

static void add_device(Fleet *fleet, const Offer *offer)
{
    // Rank 0's own devices have places too, and a place must be left for each of these.
    if (fleet->count + heddle_state()->device_count == MAX_DEVICES)
        return;
    Offer *kept = heddle_allocate(1, sizeof *kept);
    *kept = *offer;
    Device *device = heddle_fleet_add(fleet, &backend);
    backend.name = kept->backend;
    backend.set_aside = offer->can_set_aside ? set_aside : NULL;
    device->identity = kept;
    device->is_cpu = offer->is_cpu;
    device->runs_cpu_routines = offer->runs_cpu_routines;
    device->limits = offer->limits;
    device->model = offer->model;
    device->model.link_bandwidth = RANK_BANDWIDTH;
    device->model.launch_seconds += RANK_LAUNCH_SECONDS;
    memcpy(device->name, offer->name, sizeof device->name);
}

static void gather_offers(int rank, int ranks)
{
    Offer offers[MAX_DEVICES];
    int count = heddle_mpi_find_offers(offers);
    if (rank != 0) {
        MPI_Send(offers, count * (int)sizeof(Offer), MPI_BYTE, 0, TAG_REPLY, MPI_COMM_WORLD);
        return;
    }
    for (int from = 0; from < ranks; from++) {
        MPI_Status status;
        int bytes = count * (int)sizeof(Offer);
        if (from > 0) {
            MPI_Recv(offers, sizeof offers, MPI_BYTE, from, TAG_REPLY, MPI_COMM_WORLD, &status);
            MPI_Get_count(&status, MPI_BYTE, &bytes);
        }
        for (size_t i = 0; i < bytes / sizeof(Offer); i++)
            add_device(&heddle_state()->ranks, &offers[i]);
    }
}

// Regions that run after this, from destructors, stay on the CPU.
static void stop_ranks(void)
{
    State *state = heddle_state();
    int ranks = 0;
    if (state->is_forked)
        return;
    pthread_mutex_lock(&state->device_lock);
    state->has_lost_devices = true;
    state->may_use_devices = false;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int rank = 1; rank < ranks; rank++)
        MPI_Send(&(Command){.kind = COMMAND_STOP}, sizeof(Command), MPI_BYTE, rank, TAG_COMMAND,
                 MPI_COMM_WORLD);
    MPI_Finalize();
    pthread_mutex_unlock(&state->device_lock);
}

// Open MPI, MPICH and Slurm each tell a rank how many there are.
static bool has_other_ranks(void)
{
    static const char *const NAMES[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < sizeof NAMES / sizeof *NAMES; i++)
        if (getenv(NAMES[i]) != NULL)
            return strtol(getenv(NAMES[i]), NULL, 10) > 1;
    return false;
}

// After the modules have registered, and before the program's own constructors.
__attribute__((constructor(201))) static void start_ranks(void)
{
    if (!has_other_ranks())
        return;
    int threading = 0, rank = 0, ranks = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    gather_offers(rank, ranks);
    if (rank != 0) {
        heddle_mpi_serve();
        MPI_Finalize();
        _exit(0);
    }
    State *state = heddle_state();
    heddle_host_device(&host);
    state->ranks.is_listed = true;
    state->may_use_devices |= state->ranks.count > 0;
    atexit(stop_ranks);
}
