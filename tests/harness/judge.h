// Holds what a program printed and recorded against what its case asks. Each check returns only
// if it passes.
#ifndef HEDDLE_TESTS_JUDGE_H
#define HEDDLE_TESTS_JUDGE_H

#include "case.h"

// Word by word. Unless `is_exact`, numbers with a decimal point may differ by rounding.
void judge_output(const char *got, const char *want, bool is_exact);
// Where the marked lines ran, and on a GPU the limits, by the text of a statistics file.
void judge_statistics(const Case *test, const char *statistics, const char *device);
// `messages` is what compiling with --remarks printed.
void judge_remarks(const Case *test, const char *messages);

#endif
