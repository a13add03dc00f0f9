# shellcheck shell=bash
# Time tiles on OpenCL: PoCL has miscompiled their barriers, and Oclgrind looks for races in them.
program=$HEDDLE_SOURCE/tests/programs/gpu/time_steps.c
heddle cc -O1 -march=native "$program" -o steps
HEDDLE_DEVICE=off ./steps >expected
HEDDLE_DEVICE=opencl HEDDLE_STATS=statistics ./steps | cmp - expected
expect_equal "$(jq -s 'map(.launches) | add < 240' statistics)" true
HEDDLE_DEVICE=opencl oclgrind --local-mem-size 49152 --data-races --log faults ./steps | cmp - expected
expect_equal "$(cat faults)" ""
