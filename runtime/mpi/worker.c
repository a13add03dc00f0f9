// A rank's side of the protocol: it lends its devices and obeys commands. Rank 0 obeys its own.
#include "protocol.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 1 << 20 // Of one message, which stays in the cache while it is packed
};

static int own_rank;
static Device *lent[MAX_DEVICES];
static bool is_aside; // Launches do not wait for halos

static _Noreturn void fail_all(const char *message)
{
    fflush(stdout);
    fprintf(stderr, "heddle: error: rank %d: %s\n", own_rank, message);
    MPI_Abort(MPI_COMM_WORLD, 1);
    _exit(1);
}

Device *heddle_mpi_lent(int index)
{
    return lent[index];
}

static void check(const Device *device)
{
    if (!heddle_device_works(device))
        fail_all(device->failure);
}

// Under auto, ranks lend their GPUs if any rank has one, and otherwise their cores.
static Fleet *agree_on_fleet(State *state)
{
    Mode mode = state->settings.mode;
    if (mode == MODE_CPU || mode == MODE_OFF)
        return NULL;
    Fleet *fleet = heddle_list_fleet(mode);
    int most = 0;
    MPI_Allreduce(&fleet->real_count, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return most > 0 || mode != MODE_AUTO ? fleet : NULL;
}

// The ranks of one machine take its devices in turn, and share them if there are too few.
static int take_devices(Fleet *fleet, MPI_Comm machine)
{
    int local_rank = 0, local_ranks = 0, count = 0;
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_size(machine, &local_ranks);
    if (fleet->real_count == 0)
        return 0;
    for (int index = local_rank % fleet->real_count; index < fleet->real_count;
         index += local_ranks)
        lent[count++] = heddle_fleet_start(fleet, index);
    return count;
}

int heddle_mpi_find_offers(Offer offers[MAX_DEVICES])
{
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    Fleet *fleet = agree_on_fleet(heddle_state());
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    int count = fleet != NULL ? take_devices(fleet, machine) : 1;
    if (fleet == NULL) {
        heddle_host_device(lent[0] = heddle_allocate(1, sizeof(Device)));
        heddle_mpi_open_mailboxes(machine, own_rank);
    }
    MPI_Comm_free(&machine);
    for (int i = 0; i < count; i++) {
        const Device *device = lent[i];
        check(device);
        offers[i] = (Offer){own_rank,
                            i,
                            device->is_cpu,
                            device->runs_cpu_routines,
                            device->runs_cpu_routines || device->backend->set_aside != NULL,
                            .limits = device->limits,
                            .model = device->model};
        snprintf(offers[i].backend, sizeof offers[i].backend, "%s", device->backend->name);
        snprintf(offers[i].name, sizeof offers[i].name, "rank %d, %.72s", own_rank, device->name);
    }
    return count;
}

// Moves at most PIECE_BYTES. Host memory that is in one run needs no packing.
static void move_piece(Device *device, Spot spot, int64_t width, int64_t rows, int rank, bool sends)
{
    static char packed[PIECE_BYTES];
    bool is_packed = rows > 1 || !device->runs_cpu_routines;
    char *bytes = is_packed ? packed : heddle_spot_address(spot);
    if (!sends)
        MPI_Recv(bytes, (int)(width * rows), MPI_BYTE, rank, TAG_DATA, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (is_packed) {
        if (sends)
            device->backend->download(device, (Spot){packed, 0, width}, spot, width, rows);
        else
            device->backend->upload(device, spot, (Spot){packed, 0, width}, width, rows);
        device->backend->wait(device);
        check(device);
    }
    if (sends)
        MPI_Send(bytes, (int)(width * rows), MPI_BYTE, rank, TAG_DATA, MPI_COMM_WORLD);
}

static void move(Device *device, Spot spot, int64_t width, int64_t rows, int rank, bool sends)
{
    for (int64_t index = 0; index < heddle_patch_count(width, rows, PIECE_BYTES); index++) {
        Patch patch = heddle_patch(width, rows, PIECE_BYTES, index);
        move_piece(device, heddle_patch_spot(spot, &patch), patch.width, patch.rows, rank, sends);
    }
}

void heddle_mpi_send(Device *device, Spot from, int64_t width, int64_t rows, int rank)
{
    move(device, from, width, rows, rank, true);
}

void heddle_mpi_receive(Device *device, Spot to, int64_t width, int64_t rows, int rank)
{
    move(device, to, width, rows, rank, false);
}

static void copy(Device *device, Device *source, const Command *command)
{
    const Backend *backend = device->backend;
    if (source == device || (backend->reaches != NULL && backend->reaches(device, source))) {
        if (source != device)
            backend->follow(device, source);
        backend->copy(device, command->to, source, command->from, command->width, command->rows);
        if (source != device)
            backend->follow(source, device);
        return;
    }
    Spot staged = {heddle_allocate(command->rows, command->width), 0, command->width};
    backend->download(source, staged, command->from, command->width, command->rows);
    backend->wait(source);
    check(source);
    backend->upload(device, command->to, staged, command->width, command->rows);
    backend->wait(device);
    free(staged.memory);
}

static void launch(Device *device, const Command *command)
{
    const HeddleModule *module = heddle_mpi_find_module(command->module);
    if (module == NULL)
        fail_all("it runs a different program from rank 0");
    const char *lack = heddle_device_load(device, module);
    if (lack != NULL)
        fail_all(lack);
    HeddleRoutine described = {.name = (const char *)&command->arguments[command->argument_count],
                               .number = command->routine,
                               .parameter_count = command->argument_count,
                               .shared_bytes = command->shared_bytes};
    memcpy(described.block, command->block, sizeof described.block);
    const HeddleRoutine *routine =
        device->runs_cpu_routines ? module->cpu_routines[command->routine] : &described;
    device->backend->launch(device,
                            &(Dispatch){module, routine, command->grid, command->arguments});
}

static void *obey(const Command *command)
{
    Device *device = lent[command->device];
    void *memory = NULL;
    switch (command->kind) {
    case COMMAND_ALLOCATE:
        memory = device->backend->allocate(device, command->width);
        break;
    case COMMAND_RELEASE:
        device->backend->release(device, command->to.memory);
        break;
    case COMMAND_SEND:
        heddle_mpi_send(device, command->from, command->width, command->rows, command->peer);
        break;
    case COMMAND_RECEIVE:
        heddle_mpi_receive(device, command->to, command->width, command->rows, command->peer);
        break;
    case COMMAND_COPY:
        copy(device, lent[command->peer], command);
        break;
    case COMMAND_LAUNCH:
        launch(device, command);
        break;
    case COMMAND_SET_ASIDE:
        is_aside = command->width;
        if (!device->runs_cpu_routines)
            device->backend->set_aside(device, is_aside);
        break;
    case COMMAND_WAIT:
        device->backend->wait(device);
        break;
    }
    check(device);
    return memory;
}

void *heddle_mpi_obey(const char *batch, int size)
{
    void *memory = NULL;
    for (int at = 0; at < size;) {
        const Command *command = (const Command *)(batch + at);
        at += command->size;
        if (command->is_halo && heddle_mpi_begin_halo(command))
            continue;
        if (command->kind != COMMAND_LAUNCH || !is_aside)
            heddle_mpi_finish_halos();
        memory = obey(command);
        if (own_rank != 0 && (command->kind == COMMAND_ALLOCATE || command->kind == COMMAND_WAIT))
            MPI_Send(&memory, sizeof memory, MPI_BYTE, 0, TAG_REPLY, MPI_COMM_WORLD);
    }
    heddle_mpi_finish_halos();
    return memory;
}

void heddle_mpi_serve(void)
{
    static _Alignas(Command) char batch[BATCH_BYTES];
    for (int size = 1; size > 0;) {
        MPI_Status status;
        MPI_Recv(batch, sizeof batch, MPI_BYTE, 0, TAG_COMMAND, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_BYTE, &size);
        heddle_mpi_obey(batch, size);
    }
}
