# 5,000 generated programs. Failures are kept in the build folder.
fuzz() {
    python3 "$HEDDLE_SOURCE/tests/fuzz/fuzz.py" --failures="$HEDDLE_BUILD/fuzz-failures" \
        --accelerated=0.5 "$@"
}
fuzz --seed=0 --count=3000 --targets=cpu,auto,standin,standin-split,gpu
fuzz --seed=3000 --count=1500 --targets=cpu,standin --flags=--fp=strict
fuzz --seed=4500 --count=500 --targets=opencl,oclgrind
