// Copies between the cores of two ranks, which go on while those compute. Small ones between
// neighbours on one machine pass through mailboxes in shared memory, at a third of a message's
// cost.
//
// A rank finishes its copies before it waits for anything else, so they cannot deadlock.
#include "protocol.h"

#include <string.h>

enum {
    LINE_BYTES = 64,
    LETTER_BYTES = 16 << 10,
    LETTERS = 4,
    MOST_PENDING = 64,
    MOST_MESSAGE_BYTES = 1 << 30,
    SPINS = 200, // Before a waiting rank calls MPI, which may yield its processor
};

typedef struct {
    _Alignas(LINE_BYTES) int64_t number; // From 1; it is stored after the bytes
    _Alignas(LINE_BYTES) char bytes[LETTER_BYTES];
} Letter;

typedef struct {
    _Alignas(LINE_BYTES) int64_t taken;
    Letter letters[LETTERS];
} Mailbox;

typedef struct {
    int rank;
    Mailbox *out, *in; // NULL if there is no such neighbour
    int64_t posted, known_taken;
} Neighbour;

static MPI_Win window = MPI_WIN_NULL;
static Neighbour neighbours[2]; // The rank before and the rank after

static const Command *pending[MOST_PENDING];
static MPI_Request requests[MOST_PENDING];
static int pending_count;

// A rank's two mailboxes, for the letters of its two neighbours.
static Mailbox *mailboxes_of(int local_rank)
{
    MPI_Aint size = 0;
    int unit = 0;
    char *memory = NULL;
    MPI_Win_shared_query(window, local_rank, &size, &unit, &memory);
    return (Mailbox *)(memory + -(uintptr_t)memory % LINE_BYTES);
}

void heddle_mpi_open_mailboxes(MPI_Comm machine, int rank)
{
    int own = 0, count = 0;
    MPI_Comm_rank(machine, &own);
    MPI_Comm_size(machine, &count);
    int ranks[count];
    MPI_Allgather(&rank, 1, MPI_INT, ranks, 1, MPI_INT, machine);
    char *memory = NULL;
    // Without shared memory, messages will do.
    MPI_Comm_set_errhandler(machine, MPI_ERRORS_RETURN);
    if (MPI_Win_allocate_shared(2 * sizeof(Mailbox) + LINE_BYTES, 1, MPI_INFO_NULL, machine,
                                &memory, &window) != MPI_SUCCESS) {
        window = MPI_WIN_NULL;
        return;
    }
    memset(mailboxes_of(own), 0, 2 * sizeof(Mailbox));
    for (int side = 0; side < 2; side++) {
        int other = side == 0 ? own - 1 : own + 1;
        if (other >= 0 && other < count)
            neighbours[side] = (Neighbour){.rank = ranks[other],
                                           .out = &mailboxes_of(other)[1 - side],
                                           .in = &mailboxes_of(own)[side]};
    }
    MPI_Barrier(machine);
}

void heddle_mpi_close_mailboxes(void)
{
    if (window != MPI_WIN_NULL)
        MPI_Win_free(&window);
}

// The neighbour whose mailbox the copy uses, or NULL. Both of its sides get the same answer.
static Neighbour *neighbour_for(const Command *command)
{
    for (int side = 0; side < 2 && command->width * command->rows <= LETTER_BYTES; side++)
        if (neighbours[side].in != NULL && neighbours[side].rank == command->peer)
            return &neighbours[side];
    return NULL;
}

// Gives the counter's value once it has reached `least`.
static int64_t wait_until(const int64_t *counter, int64_t least)
{
    for (int64_t spins = 0;; spins++) {
        int64_t value = __atomic_load_n(counter, __ATOMIC_ACQUIRE);
        int has_message = 0;
        if (value >= least)
            return value;
        if (spins >= SPINS)
            MPI_Iprobe(MPI_ANY_SOURCE, TAG_UNUSED, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
    }
}

static void post(Neighbour *neighbour, const Command *command)
{
    if (neighbour->posted - neighbour->known_taken == LETTERS)
        neighbour->known_taken = __atomic_load_n(&neighbour->out->taken, __ATOMIC_ACQUIRE);
    if (neighbour->posted - neighbour->known_taken == LETTERS) {
        heddle_mpi_finish_halos();
        neighbour->known_taken = wait_until(&neighbour->out->taken, neighbour->known_taken + 1);
    }
    Letter *letter = &neighbour->out->letters[neighbour->posted % LETTERS];
    heddle_copy_on_host((Spot){letter->bytes, 0, command->width}, command->from, command->width,
                        command->rows);
    __atomic_store_n(&letter->number, ++neighbour->posted, __ATOMIC_RELEASE);
}

static void collect(Mailbox *mailbox, const Command *command)
{
    int64_t taken = mailbox->taken;
    Letter *letter = &mailbox->letters[taken % LETTERS];
    wait_until(&letter->number, taken + 1);
    heddle_copy_on_host(command->to, (Spot){letter->bytes, 0, command->width}, command->width,
                        command->rows);
    __atomic_store_n(&mailbox->taken, taken + 1, __ATOMIC_RELEASE);
}

void heddle_mpi_finish_halos(void)
{
    bool has_requests = false;
    for (int i = 0; i < pending_count; i++) {
        const Neighbour *neighbour = neighbour_for(pending[i]);
        if (neighbour != NULL)
            collect(neighbour->in, pending[i]);
        has_requests |= neighbour == NULL;
    }
    if (has_requests)
        MPI_Waitall(pending_count, requests, MPI_STATUSES_IGNORE);
    pending_count = 0;
}

static View bytes_of(const Command *command)
{
    Spot spot = command->kind == COMMAND_SEND ? command->from : command->to;
    return heddle_view_of_area(
        &(Area){(intptr_t)heddle_spot_address(spot), command->width, command->rows, spot.pitch});
}

// Whether it must wait for a copy that has been begun.
static bool depends_on_pending(const Command *command)
{
    for (int i = 0; i < pending_count; i++) {
        if (command->kind == COMMAND_SEND && pending[i]->kind == COMMAND_SEND)
            continue;
        View own = bytes_of(command), other = bytes_of(pending[i]);
        if (heddle_views_overlap(&own, &other))
            return true;
    }
    return false;
}

bool heddle_mpi_begin_halo(const Command *command)
{
    Neighbour *neighbour = neighbour_for(command);
    if (neighbour == NULL && (command->rows > 1 || command->width > MOST_MESSAGE_BYTES))
        return false;
    if (pending_count == MOST_PENDING || depends_on_pending(command))
        heddle_mpi_finish_halos();
    if (neighbour != NULL && command->kind == COMMAND_SEND) {
        post(neighbour, command);
        return true;
    }
    MPI_Request *request = &requests[pending_count];
    pending[pending_count++] = command;
    if (neighbour != NULL)
        *request = MPI_REQUEST_NULL;
    else if (command->kind == COMMAND_SEND)
        MPI_Isend(heddle_spot_address(command->from), (int)command->width, MPI_BYTE, command->peer,
                  TAG_DATA, MPI_COMM_WORLD, request);
    else
        MPI_Irecv(heddle_spot_address(command->to), (int)command->width, MPI_BYTE, command->peer,
                  TAG_DATA, MPI_COMM_WORLD, request);
    return true;
}
