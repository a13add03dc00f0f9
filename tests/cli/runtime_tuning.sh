# Exploring, the tuning file, and building with it.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
cp "$programs/product.c" .
heddle cc -O2 --explore product.c -o product
want=$(HEDDLE_DEVICE=off ./product 70 80 90)

for device in cpu opencl; do
    got=$(HEDDLE_DEVICE=$device heddle tune -o tuned -- ./product 70 80 90 2>progress)
    expect_equal "$got" "$want"
    expect_text progress "(the default)"
    expect_text progress "best:"
    expect_no_text progress "warning"
    expect_text tuned "size=7,7,7 variant="
    expect_text tuned "device=$device "
done
expect_equal "$(head -1 tuned) $(wc -l <tuned)" "heddle-tuning 1 3"

# A split sum's trials are undone too.
if [[ -e $STANDIN_FOLDER/libcuda.so.1 ]]; then
    got=$(HEDDLE_DEVICE=cuda HEDDLE_DEVICE_COUNT=2 HEDDLE_TUNE=split on_standin ./product 2 2 40 2>log)
    expect_equal "$got $(stat multiply devices)" "$(HEDDLE_DEVICE=off ./product 2 2 40) 2"
fi

# Whatever the file names is built in and runs, even after lines are added above the kernel. The
# last candidate is never the default.
last=$(grep -F "  [" progress | tail -1 | awk '{ print $2 }')
sed -i "/device=opencl/s/variant=[^ ]*/variant=$last/; s/\$/\r/" tuned
sed -i '1i // A new line' product.c
HEDDLE_KEEP=kept heddle cc -O2 --tuning=tuned product.c -o product 2>stderr
expect_no_text stderr "warning"
grep -rqF "variant=$last" kept
for device in cpu opencl; do
    expect_equal "$(HEDDLE_DEVICE=$device ./product 70 80 90)" "$want"
done

sed -i 's/+= a/+= 2 * a/' product.c
heddle cc -O2 --tuning=tuned -c product.c 2>stderr
expect_text stderr "tuned:2:1: warning: the entry for"
expect_text stderr "is stale"

echo "product.c half a line" >>tuned
cp tuned damaged
expect_failure "tuned:4:1: error: expected" heddle cc --tuning=tuned -c product.c
expect_failure "tuned:4: expected" env HEDDLE_DEVICE=cpu HEDDLE_TUNE=tuned ./product 70 80 90
cmp tuned damaged
entry='product.c multiply_8_cpu0 25538d7d6401f189 size=7,7,7 variant=any device=cpu any'
for line in "${entry/7,7/7,}" "${entry/7,7/07}" "\0$entry" "$entry$(printf %1000s s)"; do
    printf 'heddle-tuning 1\n%b\n' "$line" >tuned
    expect_failure "tuned:2:" env HEDDLE_DEVICE=cpu HEDDLE_TUNE=tuned ./product 70 80 90
done
echo "heddle-tuning 2" >tuned
expect_failure "another version" heddle cc --tuning=tuned -c product.c
