// Needs ranges that only regions may touch; protects their pages, and reports a fault in one.
#define _GNU_SOURCE
#include "fence.h"

#include "state.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MOST_FENCES = 64
};

typedef struct {
    intptr_t begin, end;             // As promised
    intptr_t first_page, page_bytes; // As protected
} Fence;

static Fence fences[MOST_FENCES];
static int fence_count;
static bool is_taken;
static _Thread_local bool is_owner;
static struct sigaction usual_action;

static void unprotect(void)
{
    for (int i = 0; i < fence_count; i++)
        mprotect((void *)fences[i].first_page, fences[i].page_bytes, PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &usual_action, NULL);
}

// Any other fault happens again on return, and then goes where it would have gone.
static void on_fault(int number, siginfo_t *fault, void *context)
{
    (void)number;
    (void)context;
    unprotect();
    intptr_t address = (intptr_t)fault->si_addr;
    for (const Fence *fence = fences; fence < fences + fence_count; fence++)
        if (fence->first_page <= address && address < fence->first_page + fence->page_bytes)
            heddle_fail("code outside a region used byte %lld of the %lld at %p, which "
                        "'#pragma heddle resident' promises that only regions touch",
                        (long long)(address - fence->begin), (long long)(fence->end - fence->begin),
                        (void *)fence->begin);
}

void heddle_fence(intptr_t begin, intptr_t end)
{
    intptr_t page = sysconf(_SC_PAGESIZE), first_page = (begin + page - 1) & -page;
    Fence fence = {begin, end, first_page, (end & -page) - first_page};
    if (fence.page_bytes <= 0)
        return;
    if (!is_owner) {
        if (__atomic_exchange_n(&is_taken, true, __ATOMIC_ACQUIRE))
            return;
        is_owner = true;
        struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
        sigaction(SIGSEGV, &action, &usual_action);
    }
    if (fence_count == MOST_FENCES)
        return;
    fences[fence_count++] = fence;
    mprotect((void *)first_page, fence.page_bytes, PROT_NONE);
}

void heddle_lift_fences(void)
{
    if (!is_owner)
        return;
    unprotect();
    fence_count = 0;
    is_owner = false;
    __atomic_store_n(&is_taken, false, __ATOMIC_RELEASE);
}
