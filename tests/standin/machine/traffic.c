// Needs the addresses of one warp's access; adds what it would cost a GPU's memory system.
#include "machine/block.h"

enum {
    SECTOR_BYTES = 32,
    BANK_COUNT = 32,
    BANK_BYTES = 4,
    PHASE_BYTES = BANK_COUNT * BANK_BYTES,
};

// The distinct pieces of `size` bytes in which the lanes' addresses lie.
static int distinct_pieces(const uint64_t *addresses, Lanes lanes, int size, uint64_t *pieces)
{
    int count = 0, shift = __builtin_ctz(size);
    FOR_EACH_LANE (lane, lanes) {
        uint64_t piece = addresses[lane] >> shift;
        int place = count - 1;
        while (place >= 0 && pieces[place] != piece)
            place--;
        if (place < 0)
            pieces[count++] = piece;
    }
    return count;
}

void traffic_add_global(Traffic *traffic, const uint64_t *addresses, Lanes lanes, int size,
                        Access access, bool is_indirect)
{
    uint64_t *total =
        access == ACCESS_READ ? &traffic->global_load_bytes : &traffic->global_store_bytes;
    *total += (uint64_t)size * __builtin_popcount(lanes);
    uint64_t pieces[WARP_SIZE];
    int elements = distinct_pieces(addresses, lanes, size, pieces);
    if (elements == 1 || is_indirect)
        return;
    uint64_t lowest = UINT64_MAX, highest = 0, used = (uint64_t)elements * size;
    for (int i = 0; i < elements; i++) {
        lowest = MIN(lowest, pieces[i]);
        highest = MAX(highest, pieces[i]);
    }
    int sectors = distinct_pieces(addresses, lanes, SECTOR_BYTES, pieces);
    traffic->sector_bytes_used += used;
    traffic->sectors += sectors;
    if (highest - lowest + 1 == (uint64_t)elements)
        traffic->edge_sectors += sectors - (used + SECTOR_BYTES - 1) / SECTOR_BYTES;
}

// The hardware serves 8-byte accesses by half warps and 16-byte ones by quarters.
void traffic_add_shared(Traffic *traffic, const uint64_t *addresses, Lanes lanes, int size)
{
    traffic->shared_bytes += (uint64_t)size * __builtin_popcount(lanes);
    int width = MAX(size, BANK_BYTES), phase_lanes = PHASE_BYTES / width;
    for (int first = 0; first < WARP_SIZE; first += phase_lanes) {
        Lanes phase = lanes & (Lanes)(((UINT64_C(1) << phase_lanes) - 1) << first);
        uint64_t pieces[WARP_SIZE];
        int per_bank[BANK_COUNT] = {0};
        int count = distinct_pieces(addresses, phase, width, pieces);
        for (int i = 0; i < count; i++) {
            int depth = ++per_bank[pieces[i] % phase_lanes];
            traffic->worst_bank_conflict = MAX(traffic->worst_bank_conflict, depth);
        }
    }
}
