# The examples give the original's results.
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
        # Only a GPU's maths library may move a pixel.
        allowed=0
        [[ $device == cpu || $filter != */bilateral.c ]] || allowed=1
        (($(./tool got.png want.png) <= allowed)) || fail "$filter is wrong on $device"
        expect_equal "$(jq -r .device stats.jsonl | sort -u)" "$device"
    done
done
expect_failure "Not a PNG file" ./filter main.o out.png
[[ ! -e out.png ]]

# The header of samplers is found without a flag.
printf '#include <heddle/image.h>\nint main(void) { return heddle_mirror(-1, 3); }\n' >mirror.c
heddle cc mirror.c -lm -o mirror
./mirror
