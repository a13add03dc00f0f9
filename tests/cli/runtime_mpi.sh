# --mpi: the program runs once, and the other ranks lend their cores or devices.
# shellcheck source=tests/cli/runtime/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/runtime/helpers.sh"
command -v mpirun >/dev/null || skip "MPI is not installed"
build heat --mpi
build product --mpi

# On shared memory and loopback only.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 \
    OMPI_MCA_btl=self,vader OMPI_MCA_btl_vader_single_copy_mechanism=none \
    OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_mpi_yield_when_idle=1 OMP_NUM_THREADS=1
ranks() {
    timeout 100 mpirun --oversubscribe --bind-to none -np 4 "$@"
}

heat=$(./heat-cc 70 5)
expect_equal "$(HEDDLE_DEVICE=cpu ./heat 70 5) $(stat step devices)" "$heat 1"
export HEDDLE_DEVICE_COUNT=4
expect_equal "$(HEDDLE_DEVICE=cpu ranks ./heat 70 5) $(stat step devices)" "$heat 4"
traded=$(stat step bytes_between_devices)
HEDDLE_DEVICE=cpu ranks ./heat 70 9 >/dev/null
expect_equal "$(stat step bytes_between_devices)" $((traded + 4 * 2 * 3 * 68 * 4))
expect_equal "$(HEDDLE_DEVICE=cpu ranks ./product 8 40000 24)" "$(./product-cc 8 40000 24)"
expect_equal "$(stat multiply device) $(stat multiply devices)" "cpu 4"

# A time loop is tiled when the program runs alone, and takes a step at a time over ranks.
stencil=$HEDDLE_SOURCE/tests/programs/split/swapped_stencil.c
heddle explain --mpi "$stencil" >explained
expect_text explained "diffuse_14_cpu0 has the general shape"
CUDA_PATH=/none heddle cc -O2 -march=native --fp=strict --mpi "$stencil" -o stencil
want=$(HEDDLE_DEVICE=off ./stencil | cksum)
expect_equal "$(HEDDLE_DEVICE=cpu ranks ./stencil | cksum) $(stat diffuse devices)" "$want 4"
# Halos also pass as messages: past a mailbox's size, and where MPI shares no memory.
expect_equal "$(HEDDLE_DEVICE=cpu HEDDLE_DEVICE_COUNT=2 ranks ./heat 4200 3)" "$(./heat-cc 4200 3)"
expect_equal "$(OMPI_MCA_osc=^sm HEDDLE_DEVICE=cpu ranks ./stencil | cksum)" "$want"
expect_equal "$(HEDDLE_DEVICE=cpu HEDDLE_DEVICE_COUNT=9 ranks ./stencil | cksum)" "$want"

# Slices larger than a core's cache take several steps at a time, band by band.
CUDA_PATH=/none build waves --mpi -march=native
expect_equal "$(HEDDLE_DEVICE=cpu HEDDLE_DEVICE_COUNT=3 ranks ./waves 701 20) $(stat sound devices)" \
    "$(./waves-cc 701 20) 3"

echo '#include <mpi.h>
int main(void) { return MPI_Init(0, 0); }' >own.c
read -ra flags <<<"$(mpicc --showme:compile)"
expect_failure "uses MPI itself" heddle cc --mpi "${flags[@]}" -c own.c

need_standin
export LD_LIBRARY_PATH=$STANDIN_FOLDER HEDDLE_DEVICE=cuda
expect_equal "$(ranks ./heat 70 5) $(stat step device) $(stat step devices)" "$heat cuda 4"
expect_equal "$(STANDIN_DEVICES=8 HEDDLE_DEVICE_COUNT=8 ranks ./heat 70 5)" "$heat"
expect_equal "$(STANDIN_SLOWDOWN=1000000 ranks ./heat 70 5)" "$heat"

# A CUDA program uses the ranks' GPUs, or their cores.
heddle cc -O2 --mpi "$HEDDLE_SOURCE/tests/programs/cuda/lent_sources.cu" -o lent
expect_equal "$(ranks ./lent) $(stat add device) $(stat add devices)" "ok cuda 4"
expect_equal "$(HEDDLE_DEVICE=cpu ranks ./lent) $(stat add device) $(stat add devices)" "ok cpu 4"

export STANDIN_FAIL=kernel:3
expect_failure "heddle: error: rank" ranks ./heat 70 5
