# Each optimisation of the CPU stage is used where it should be, and --disable turns it off.
programs=$HEDDLE_SOURCE/tests/programs/cpu
declare -A expected=(
    [products]="cpu-threads cpu-small-launch cpu-panels cpu-prefetch"
    [sums]="cpu-accumulators cpu-jam cpu-strips cpu-split-sum cpu-copies"
    [pixels]="cpu-shuffle cpu-gather cpu-phases tabulate registers"
    [../image/corner_detector]="line-buffers"
    [lanes]="cpu-vectorise cpu-vector-math cpu-align"
    [planes]="cpu-vectorise-outer cpu-unroll cpu-channels cpu-narrow cpu-interior cpu-slide
        cpu-transpose cpu-cache-blocks"
)
[[ $(uname -m) == x86_64 ]] || skip "the decisions are those for x86-64"
for program in "${!expected[@]}"; do
    read -r -d '' -a names <<<"${expected[$program]}" || true
    heddle explain --json "$programs/$program.c" >with
    heddle explain --json "--disable=$(IFS=,; echo "${names[*]}")" "$programs/$program.c" >without
    for name in "${names[@]}"; do
        expect_text with "\"$name\""
        expect_no_text without "\"$name\""
    done
done
