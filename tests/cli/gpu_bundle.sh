# The GPU bundle builds and passes on the stand-in, where it must not print a time.
need_standin
"$HEDDLE_SOURCE/scripts/gpu-bundle" "$HEDDLE_BUILD" bundle \
    "$HEDDLE_SOURCE/tests/programs/first/saxpy.c"
make -C bundle STANDIN_FOLDER="$STANDIN_FOLDER" >output
expect_text output "1 passed, 0 failed"
expect_equal "$(grep -c 'right; not timed' output)" "$(grep -c '^void' bundle/kernels.h)"
expect_no_text output " ms"
