// Starts MPI before main, and makes the devices of all ranks a fleet of rank 0. The other ranks
// serve it and never enter main. `heddle cc --mpi` builds this folder with the system's mpicc.
#include "protocol.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const double RANK_BANDWIDTH = 5e9, RANK_LAUNCH_SECONDS = 1e-6;

// The first launches of a run go out one by one. Later ones wait for each other, so that the ranks
// need no word from rank 0 between their steps.
enum {
    PROMPT_LAUNCHES = MAX_DEVICES,
    BATCHED_LAUNCHES = 64,
};

// The commands that a rank has yet to be sent.
typedef struct {
    _Alignas(Command) char bytes[BATCH_BYTES];
    int size;
} Outbox;

static Device host;
static Outbox *outboxes;
static int rank_count;

static int64_t streak; // Launches since rank 0 last needed anything at once

static const Offer *offer_of(const Device *device)
{
    return device->identity;
}

// Only the last command of a batch may ask for a reply. Gives the memory of rank 0's own.
static void *send_batches(void)
{
    for (int rank = 1; rank < rank_count; rank++) {
        Outbox *outbox = &outboxes[rank];
        if (outbox->size > 0)
            MPI_Send(outbox->bytes, outbox->size, MPI_BYTE, rank, TAG_COMMAND, MPI_COMM_WORLD);
        outbox->size = 0;
    }
    void *memory = heddle_mpi_obey(outboxes[0].bytes, outboxes[0].size);
    outboxes[0].size = 0;
    return memory;
}

// Both sides of a copy must go out together, so room is made before the first.
static void make_room(const Device *device, size_t bytes)
{
    if (bytes > BATCH_BYTES)
        heddle_fail("a kernel has too many arguments for another rank");
    if (outboxes[offer_of(device)->rank].size + bytes > BATCH_BYTES)
        send_batches();
}

// Gives the queued command, which `extra` bytes follow.
static Command *queue(const Device *device, const Command *command, size_t extra)
{
    Outbox *outbox = &outboxes[offer_of(device)->rank];
    size_t size = (sizeof *command + extra + 7) / 8 * 8;
    make_room(device, size);
    Command *queued = memcpy(outbox->bytes + outbox->size, command, sizeof *command);
    queued->size = (int)size;
    queued->device = offer_of(device)->device;
    outbox->size += (int)size;
    return queued;
}

// Sends the command at once, and gives its reply if it has one.
static void *give(const Device *device, const Command *command)
{
    int rank = offer_of(device)->rank;
    streak = 0;
    queue(device, command, 0);
    void *memory = send_batches();
    if (rank != 0 && (command->kind == COMMAND_ALLOCATE || command->kind == COMMAND_WAIT))
        MPI_Recv(&memory, sizeof memory, MPI_BYTE, rank, TAG_REPLY, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return memory;
}

static void *allocate(Device *device, int64_t bytes)
{
    return give(device, &(Command){COMMAND_ALLOCATE, .width = bytes});
}

static void release(Device *device, void *memory)
{
    give(device, &(Command){COMMAND_RELEASE, .to.memory = memory});
}

static void upload(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    const Offer *offer = offer_of(device);
    if (offer->rank == 0) {
        send_batches();
        Device *own = heddle_mpi_lent(offer->device);
        own->backend->upload(own, to, from, width, rows);
        return;
    }
    give(device, &(Command){COMMAND_RECEIVE, .to = to, .width = width, .rows = rows});
    heddle_mpi_send(&host, from, width, rows, offer->rank);
}

static void download(Device *device, Spot to, Spot from, int64_t width, int64_t rows)
{
    const Offer *offer = offer_of(device);
    if (offer->rank == 0) {
        send_batches();
        Device *own = heddle_mpi_lent(offer->device);
        own->backend->download(own, to, from, width, rows);
        return;
    }
    give(device, &(Command){COMMAND_SEND, .from = from, .width = width, .rows = rows});
    heddle_mpi_receive(&host, to, width, rows, offer->rank);
}

static void copy(Device *device, Spot to, Device *source, Spot from, int64_t width, int64_t rows)
{
    int to_rank = offer_of(device)->rank, from_rank = offer_of(source)->rank;
    if (to_rank == from_rank) {
        queue(device,
              &(Command){COMMAND_COPY, .peer = offer_of(source)->device, .to = to, .from = from,
                         .width = width, .rows = rows},
              0);
        return;
    }
    Command side = {COMMAND_SEND, .peer = to_rank, .is_halo = device->runs_cpu_routines,
                    .to = to,     .from = from,    .width = width,
                    .rows = rows};
    make_room(device, sizeof side);
    queue(source, &side, 0);
    side.kind = COMMAND_RECEIVE;
    side.peer = from_rank;
    queue(device, &side, 0);
}

static int64_t launch(Device *device, const Dispatch *dispatch)
{
    const HeddleRoutine *routine = dispatch->routine;
    size_t argument_bytes = routine->parameter_count * sizeof(Argument);
    size_t name_bytes = strlen(routine->name) + 1;
    Command head = {COMMAND_LAUNCH, .module = dispatch->module->hash, .routine = routine->number,
                    .argument_count = routine->parameter_count,
                    .shared_bytes = routine->shared_bytes};
    Command *command = queue(device, &head, argument_bytes + name_bytes);
    memcpy(command->arguments, dispatch->arguments, argument_bytes);
    memcpy(&command->arguments[routine->parameter_count], routine->name, name_bytes);
    for (int axis = 0; axis < 3; axis++) {
        command->grid[axis] = dispatch->grid[axis];
        command->block[axis] = routine->block[axis];
    }
    if (++streak <= PROMPT_LAUNCHES || streak % BATCHED_LAUNCHES == 0)
        send_batches();
    return device->runs_cpu_routines ? device->limits.thread_limit
                                     : heddle_dispatch_threads(dispatch);
}

static void wait_for(Device *device)
{
    give(device, &(Command){.kind = COMMAND_WAIT});
}

static void set_aside(Device *device, bool is_aside)
{
    queue(device, &(Command){COMMAND_SET_ASIDE, .width = is_aside}, 0);
}

static bool reaches(Device *device, Device *source)
{
    (void)device, (void)source;
    return true;
}

// It takes its name, and whether it can be set aside, from the devices that the ranks lend.
static Backend backend = {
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
    if (state->is_forked)
        return;
    pthread_mutex_lock(&state->device_lock);
    state->has_lost_devices = true;
    state->may_use_devices = false;
    send_batches();
    for (int rank = 1; rank < rank_count; rank++)
        MPI_Send(NULL, 0, MPI_BYTE, rank, TAG_COMMAND, MPI_COMM_WORLD);
    heddle_mpi_close_mailboxes();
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
        heddle_mpi_close_mailboxes();
        MPI_Finalize();
        _exit(0);
    }
    State *state = heddle_state();
    heddle_host_device(&host);
    rank_count = ranks;
    outboxes = heddle_allocate(ranks, sizeof *outboxes);
    state->ranks.is_listed = true;
    state->may_use_devices |= state->ranks.count > 0;
    atexit(stop_ranks);
}
