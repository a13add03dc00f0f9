# A longer run of the fuzzer, on FUZZ_COUNT programs. Failures are kept in the build folder.
tenth=$((${FUZZ_COUNT:-100} / 10))
fuzz() {
    python3 "$HEDDLE_SOURCE/tests/fuzz/fuzz.py" --failures="$HEDDLE_BUILD/fuzz-failures" "$@"
}
fuzz --seed=1000 --count=$((6 * tenth)) --accelerated=0.5 --flags=-march=native \
    --targets=cpu,auto,standin,standin-split,standin-slow,gpu
fuzz --seed=100000 --count=$((3 * tenth)) --accelerated=0.5 --targets=cpu,standin --flags=--fp=strict
fuzz --seed=200000 --count="$tenth" --accelerated=0.5 --targets=opencl,oclgrind --flags=-march=native

# An in-place nest whose only tiled order has more loops than the source, and ran for minutes.
fuzz --seed=300347 --count=1 --targets=cpu --flags=-march=native

# A scatter whose box has huge bounds, which kept the host compiler busy for minutes.
fuzz --seed=400211 --count=1 --targets=cpu --flags="-march=native --fp=strict"

# An ordered sum over a flipped window, which gcc 12's loop vectoriser miscompiled.
python3 "$HEDDLE_SOURCE/tests/fuzz/fuzz.py" --failures="$HEDDLE_BUILD/fuzz-failures" \
    --seed=701583 --count=1 --targets=cpu --flags="-march=native --fp=strict"
