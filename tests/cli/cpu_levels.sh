# Each version of a CPU kernel gives the original's output, alone and on threads that do not divide
# the work evenly. The test programs are too small to start threads unless they are made to.
for source in "$HEDDLE_SOURCE"/tests/programs/cpu/*.c; do
    cc -O1 "$source" -lm -o original
    ./original >expected
    heddle cc -O1 --disable=cpu-small-launch "$source" -lm -o program
    for level in 1 3 4; do
        for threads in 1 3; do
            HEDDLE_DEVICE=cpu HEDDLE_CPU_LEVEL=$level OMP_NUM_THREADS=$threads ./program >output
            diff expected output >&2 || fail "$source differs at level $level on $threads threads"
        done
    done
done
