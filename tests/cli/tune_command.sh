# What `heddle tune` and the help do by themselves; the timing is the runtime's.

# shellcheck disable=SC2016
heddle tune -o "my tuning" -- sh -c 'echo "$1" >"$HEDDLE_TUNE"' sh --help
expect_equal "$(cat "my tuning")" "--help"
expect_failure "recorded nothing" heddle tune -o "my tuning" -- true
expect_failure "cannot run ./missing" heddle tune -o other -- ./missing
expect_failure "cannot write the tuning file" heddle tune -o nowhere/file -- true
expect_failure "usage:" heddle tune -- true
status=0
heddle tune -o other -- sh -c 'exit 7' || status=$?
expect_equal "$status" 7

for command in cc explain emit tune devices; do
    heddle "$command" --help >help
    expect_text help "Example: heddle $command"
done
