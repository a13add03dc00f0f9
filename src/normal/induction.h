// What one pass through a lowered loop does to its variables, and how many passes there are.
#ifndef HEDDLE_NORMAL_INDUCTION_H
#define HEDDLE_NORMAL_INDUCTION_H

#include "normal/symbolic.h"

// A variable that is start + step * k when iteration k begins; or a pointer that trades values
// with others, as the two grids of a time loop do.
typedef struct Induction {
    Variable *variable;
    Whole start;
    Expr *true_start; // Modulo 2^64, if `start` is data that has been capped; else NULL
    Expr *step;
    Expr *growth; // If the step itself grows by this in each iteration, as over a triangle; or NULL
    const struct Induction *takes_from; // For a pointer that trades; it has no step
    bool is_tested;
    bool is_subscript; // If tested: a sure access moves with it, and with no other data
    bool ends_wrapped; // Its loop stops because it went below zero in an unsigned type
} Induction;

typedef struct {
    Stmt *loop;
    List *assigned;    // Variable
    List *head, *rest; // The statements before and after the one way out
    Expr *goes_on;     // The test there; NULL if there are several ways out
    bool tests_last;

    List *inductions;
    int period;       // After how many iterations the trading pointers are all back
    List *step_needs; // In each iteration
    bool reads_table;
    int64_t weight;

    Variable *passes;  // Stands for k in what follows
    List *counts;      // Expr: the loop stops when k reaches any of these
    Expr *gate;        // Or at once, if this is false
    List *start_needs; // Before the loop
    List *test_needs;  // At each test
} Recurrence;

// Stands for any value of the range.
Variable *symbolic_new_symbol(Symbolic *symbolic, const char *name, Interval range);
// Runs statements for what they do to the bindings alone.
void symbolic_try_out(Symbolic *symbolic, const List *statements);
// Leaves the bindings as they are at the top of any iteration of a loop that is not counted.
Recurrence recurrence_find(Symbolic *symbolic, Stmt *loop);
// Gives false if the number of iterations is not known when the loop starts.
bool recurrence_count(Symbolic *symbolic, Recurrence *recurrence);
// For trading pointers, `phase` is `passes` modulo the period.
Whole induction_after(const Induction *induction, Expr *passes, int phase);

// caps.c, for a test that is put in terms of `passes`
bool caps_are_needed(Symbolic *symbolic, const Recurrence *recurrence, Expr *test);
// The test must be evaluated again afterwards.
void cap_starts(Symbolic *symbolic, Recurrence *recurrence);
// NULL if the test would change its meaning.
Expr *cap_limits(Symbolic *symbolic, const Recurrence *recurrence, Expr *test);
bool caps_are_harmless(const Recurrence *recurrence, const List *conjuncts);
// Sees to it that the rest of a test is ordinary. `margin` is by how much the test holds at first.
bool caps_stay_far(Symbolic *symbolic, Recurrence *recurrence, Expr *margin, Expr *speed);
// Two ends at the same cap pass `<=`, whatever they were. This makes the count 0 for those.
Expr *count_within_caps(const Recurrence *recurrence, Expr *margin, Expr *count);

#endif
