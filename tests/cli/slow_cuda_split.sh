# CUDA programs give the same results on any number of the stand-in's devices, with or without peers.
need_standin
for name in colliding_writes cooperation mesh_refinement shared_out_blocks shared_tile_stencil \
    swapped_stencil_kernel; do
    heddle cc -O2 "$HEDDLE_SOURCE/tests/programs/cuda/$name.cu" -o program
    for count in 2 3 16; do
        for peers in 0 1; do
            result=$(STANDIN_DEVICES=$count STANDIN_PEERS=$peers HEDDLE_DEVICE_COUNT=$count \
                HEDDLE_DEVICE=cuda on_standin ./program)
            expect_equal "$name on $count: $result" "$name on $count: ok"
        done
    done
done
