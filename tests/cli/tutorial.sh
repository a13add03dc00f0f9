# Runs the tutorial's `sh` blocks in order. Each line of a `text` block must be in the output of the
# block before it.
export examples=$HEDDLE_SOURCE/examples
# The tutorial shows nothing of CUDA's code, and building that takes most of the time.
export CUDA_PATH=/none
kind=none commands="" blocks=0
while IFS= read -r -u 3 line; do
    case $kind:$line in
    'none:```'?*) kind=${line#???} commands="" ;;
    'sh:```')
        bash -e -c "$commands" >output 2>&1 || fail "$commands$(<output)"
        kind=none blocks=$((blocks + 1))
        ;;
    *:'```') kind=none ;;
    sh:*) commands+=$line$'\n' ;;
    text:*) expect_text output "$line" ;;
    esac
done 3<"$HEDDLE_SOURCE/docs/tutorial.md"
expect_equal "$blocks" "$(grep -c '^```sh' "$HEDDLE_SOURCE/docs/tutorial.md")"
expect_text report.html Roofline
expect_text nearest.tuning label_10_
