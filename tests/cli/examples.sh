# The examples give the original's results. A pixel may round the other way.
examples=$HEDDLE_SOURCE/examples
for example in "$examples"/*.c; do
    "$HEDDLE_BUILD/tests/check-program" --targets=cpu,standin "$example"
done

cc "$HEDDLE_SOURCE/tests/cli/images/tool.c" -lpng -o tool
cc -c "$examples/image/main.c"
./tool "in picture.png"
devices=(cpu)
[[ ! -e $STANDIN_FOLDER/libcuda.so.1 ]] || devices+=(cuda)
for filter in "$examples"/image/*.c; do
    [[ $filter != */main.c ]] || continue
    heddle cc -O2 -march=native main.o "$filter" -lpng -lm -o filter
    HEDDLE_DEVICE=off ./filter "in picture.png" want.png
    (($(./tool "in picture.png" want.png) > 1)) || fail "$filter changes nothing"
    for device in "${devices[@]}"; do
        HEDDLE_DEVICE=$device HEDDLE_STATS=stats.jsonl on_standin ./filter "in picture.png" got.png
        (($(./tool got.png want.png) <= 1)) || fail "$filter is wrong on $device"
        expect_equal "$(jq -r .device stats.jsonl | sort -u)" "$device"
    done
done
expect_failure "Not a PNG file" ./filter main.o out.png
[[ ! -e out.png ]]
