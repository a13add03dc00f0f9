# A quick run of the fuzzer.
fuzz() {
    python3 "$HEDDLE_SOURCE/tests/fuzz/fuzz.py" --reduce=0 "$@"
}
fuzz --seed=0 --count=20 --targets=cpu,standin --accelerated=0.5 --flags=-march=native
fuzz --seed=20 --count=10 --targets=cpu,oclgrind --flags=--fp=strict
