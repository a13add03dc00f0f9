# --approximate: what it predicts, training it, and the errors that HEDDLE_CHECK reports.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
cp "$programs/blur.c" .

# mean_errors PROGRAM WIDTH HEIGHT: in percent, one line for each region.
mean_errors() {
    HEDDLE_CHECK=1 "$@" 2>&1 >/dev/null | sed -n 's/.*mean error .* (\(.*\)%), largest error .*/\1/p'
}

CUDA_PATH=/none heddle cc -O2 -march=native --approximate=in,plain,typo blur.c -lm -o untrained 2>stderr
expect_equal "$(grep -c warning stderr)" 2
expect_text stderr "'plain' is not approximated: that needs a stencil"
expect_text stderr "'typo' is not approximated: no accelerated loop"
export HEDDLE_DEVICE=cpu
mean_errors ./untrained 131 97 >before
expect_equal "$(wc -l <before)" 3

# Tables join the entries of a file from the first release, which stay as they were.
cp "$programs/released.tuning" tuned
heddle tune -o tuned -- ./untrained 200 150 >/dev/null 2>progress
expect_text progress "training the table for 'in'"
expect_equal "$(grep -c 'table=' tuned)" 3
grep -v '^blur.c' tuned | cmp - "$programs/released.tuning"
CUDA_PATH=/none heddle cc -O2 -march=native --tuning=tuned -c "$programs/product.c"

sed -i '1i // A new line' blur.c
sed -i 's/$/\r/; /^blur.c.*variant=/d' tuned
heddle cc -O2 -march=native --approximate=in --tuning=tuned blur.c -lm -o trained 2>stderr
expect_no_text stderr warning
mean_errors ./trained 131 97 >after
paste before after | head -2 | awk '!($2 > 0 && $2 < 1 && $2 < 0.6 * $1) { print; exit 1 }'

# Every device predicts alike, at even and odd heights, and a GPU is sent half of the rows.
for size in "1 1" "5 2" "70 64" "67 37"; do
    # shellcheck disable=SC2086 # Two words
    set -- $size
    ./trained "$@" >cpu.txt
    for device in opencl cuda; do
        [[ $device == opencl || -e $STANDIN_FOLDER/libcuda.so.1 ]] || continue
        HEDDLE_DEVICE=$device on_standin ./trained "$@" | head -n -1 | paste - <(head -n -1 cpu.txt) |
            awk '($1 - $3) ^ 2 > 0.001 || ($2 - $4) ^ 2 > 1 { print; exit 1 }'
    done
done
expect_at_most "$(stat box bytes_to_device)" $((67 * 19 * 4 + 33 * 4))
HEDDLE_DEVICE=opencl HEDDLE_DEVICE_COUNT=3 mean_errors ./trained 131 97 | paste - after |
    awk '($1 - $2) ^ 2 > 0.0001 { print; exit 1 }'

# Nothing is approximate unless the flag asks, whatever the file holds.
CUDA_PATH=/none heddle cc -O2 -march=native --tuning=tuned blur.c -lm -o exact 2>stderr
expect_no_text stderr warning
HEDDLE_CHECK=1 ./exact 131 97 2>stderr >/dev/null
expect_no_text stderr approximate

sed -i 's|sum / 9|sum / 8|' blur.c
heddle explain --approximate=in --tuning=tuned blur.c 2>stderr >explained
expect_text explained "every other element is predicted"
expect_text stderr "is stale"
sed -i '$s/,[-0-9]*\r$//' tuned
expect_failure "with 32 numbers" heddle cc --approximate=in --tuning=tuned -c blur.c
