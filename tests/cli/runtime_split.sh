# Splitting over devices: results, slices and the bytes that move.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
need_standin
build heat
build product
export LD_LIBRARY_PATH=$STANDIN_FOLDER HEDDLE_DEVICE=cuda STANDIN_REPORT=report.json

heat=$(./heat-cc 70 5)
product=$(./product-cc 50 40 30)
for count in 1 2 3 16; do
    for peers in 0 1; do
        export STANDIN_DEVICES=$count HEDDLE_DEVICE_COUNT=$count STANDIN_PEERS=$peers
        expect_equal "$(./heat 70 5) $(stat step devices)" "$heat $count"
        expect_equal "$(jq '(.counts.peer_bytes // 0) > 0' report.json)" \
            "$( ((count > 1 && peers)) && echo true || echo false)"
        expect_equal "$(./product 50 40 30) $(stat multiply devices)" "$product $count"
    done
done

# On slow devices each part's interior starts before its halos have come, and its edges follow.
# That adds six launches to each of the three steps that need nothing from the host.
export STANDIN_DEVICES=4 HEDDLE_DEVICE_COUNT=4
for peers in 0 1; do
    STANDIN_PEERS=$peers ./heat 70 5 >/dev/null
    plain="$(jq .counts.cuLaunchKernel report.json) $(stat step bytes_between_devices)"
    expect_equal "$(STANDIN_PEERS=$peers STANDIN_SLOWDOWN=1000000 ./heat 70 5)" "$heat"
    expect_equal "$(($(jq .counts.cuLaunchKernel report.json) - 3 * 6)) $(stat step \
        bytes_between_devices)" "$plain"
done

# Parts whose written boxes overlap are merged, where that is asked for or pays.
build meeting
meeting=$(./meeting-cc 90)
expect_equal "$(./meeting 90) $(stat planes devices) $(stat mirror devices)" "$meeting 4 4"
unset HEDDLE_DEVICE_COUNT
expect_equal "$(STANDIN_SLOWDOWN=1000000 ./meeting 90) $(stat planes devices) $(stat mirror \
    devices)" "$meeting 4 4"

# The grids alone would fit three devices, but with their halos they need all four.
expect_equal "$(HEDDLE_DEVICE_MEMORY=13200 ./heat 70 5) $(stat step devices)" "$heat 4"

# One device stands in for four. A wide product is cut by columns, and the slices are packed.
export STANDIN_DEVICES=1 HEDDLE_DEVICE_COUNT=4
expect_equal "$(./product 8 1000 24)" "$(./product-cc 8 1000 24)"
expect_equal "$(stat multiply peak_device_bytes)" $((4 * (8 * 24 + 24 * 250 + 8 * 250)))

# The calculator's bytes are those of the run.
cp "$programs/product.c" .
for sizes in "8 1000 24" "900 800 70"; do
    read -r m n depth <<<"$sizes"
    STANDIN_IDLE=1 ./product "$m" "$n" "$depth" >/dev/null
    heddle explain --devices=4 --values="m=$m,n=$n,depth=$depth" product.c >table
    expect_text table "bytes: $(stat multiply bytes_to_device) to devices, $(stat multiply \
        bytes_from_device) from devices, $(stat multiply bytes_between_devices) between devices"
done
expect_text table "is cut by i in 2, j in 2"
expect_failure "reads an integer named 'rows'" heddle explain --devices=4 --values=rows=9 product.c

# In its steady state a stencil moves exactly its halos. The idle driver makes the size cheap.
export STANDIN_DEVICES=16 HEDDLE_DEVICE_COUNT=16 STANDIN_IDLE=1
./heat 4096 10 >/dev/null
uploaded=$(stat step bytes_to_device)
traded=$(stat step bytes_between_devices)
./heat 4096 30 >/dev/null
expect_equal "$(stat step bytes_to_device)" "$uploaded"
expect_equal "$(stat step bytes_between_devices)" $((traded + 20 * 2 * 15 * 4094 * 4))
expect_at_most "$(stat step peak_device_bytes)" $((2 * 4096 * 4096 * 4 * 115 / 100 / 16))
unset STANDIN_IDLE

export STANDIN_DEVICES=3 HEDDLE_DEVICE_COUNT=3
expect_failure "cuda device" env STANDIN_FAIL=kernel:8 timeout 60 ./heat 70 5
expect_text stderr "cannot be recovered"
expect_failure "do not fit" env HEDDLE_DEVICE_MEMORY=8K ./heat 70 5
