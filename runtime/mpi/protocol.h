// What rank 0 and the other ranks say to each other. Rank 0 gives every command, each rank obeys
// its own in the order given, and both sides of a copy are told at the same point of that order, so
// blocking sends cannot deadlock. Commands travel in batches, one message for each.
#ifndef HEDDLE_MPI_PROTOCOL_H
#define HEDDLE_MPI_PROTOCOL_H

#include "../state.h"

#include <mpi.h>

enum {
    TAG_COMMAND,
    TAG_DATA,
    TAG_REPLY,
    TAG_UNUSED,
};

enum {
    BATCH_BYTES = 1 << 16
};

typedef enum {
    COMMAND_ALLOCATE,  // `width` bytes; it replies
    COMMAND_RELEASE,   // `to`
    COMMAND_SEND,      // `from`, to rank `peer`
    COMMAND_RECEIVE,   // `to`, from rank `peer`
    COMMAND_COPY,      // To `to`, from `from` in the rank's device `peer`
    COMMAND_LAUNCH,    // Its arguments and then its routine's name follow it
    COMMAND_SET_ASIDE, // If `width` is 1; with 0 it ends that
    COMMAND_WAIT,      // It replies
} CommandKind;

typedef struct {
    CommandKind kind;
    int size;   // With what follows it; a multiple of 8
    int device; // Among those that the rank lends
    int peer;
    bool is_halo; // A copy between the cores of two ranks
    Spot to, from;
    int64_t width, rows;
    uint64_t module;
    int routine, argument_count, block[3], shared_bytes;
    int64_t grid[3];
    Argument arguments[];
} Command;

// A device that a rank lends.
typedef struct {
    int rank, device;
    bool is_cpu, runs_cpu_routines, can_set_aside;
    char backend[16], name[96];
    HeddleLimits limits;
    DeviceModel model;
} Offer;

// worker.c

// Agrees with the other ranks on the kind of device, and gives those that this one lends.
int heddle_mpi_find_offers(Offer offers[MAX_DEVICES]);
Device *heddle_mpi_lent(int index);
// Gives the memory that the last command allocated, if any. A failure ends every rank.
void *heddle_mpi_obey(const char *batch, int size);
// Obeys rank 0 until it sends an empty batch.
void heddle_mpi_serve(void);
// The two sides of a copy between ranks.
void heddle_mpi_send(Device *device, Spot from, int64_t width, int64_t rows, int rank);
void heddle_mpi_receive(Device *device, Spot to, int64_t width, int64_t rows, int rank);

// halos.c

// All ranks of a machine call these two together.
void heddle_mpi_open_mailboxes(MPI_Comm machine, int rank);
void heddle_mpi_close_mailboxes(void);
// Begins one side of a copy, whose command must last until it is finished. False, with nothing
// done, if the copy has to be packed into messages.
bool heddle_mpi_begin_halo(const Command *command);
void heddle_mpi_finish_halos(void);

#endif
