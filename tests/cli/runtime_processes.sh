# Regions in threads, in the program's own OpenMP, after fork, and in two plug-ins.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
build threads -fopenmp
want=$(./threads-cc)
for name in first second; do
    heddle cc -O2 -fPIC -shared -DNAME=$name "$programs/plugin.c" -o $name.so
done
cc "$programs/plugin_host.c" -o host

for device in cpu opencl; do
    export HEDDLE_DEVICE=$device
    expect_equal "$(timeout 60 ./threads)" "$want"
    expect_equal "$(stat bump device) $(stat bump calls)" "$device 280"
    expect_equal "$(./host) $(stat first calls) $(stat second calls)" "15 2 2"
    expect_equal "$(stat second device)" $device
done
