# What the runtime's tests share.
programs=$HEDDLE_SOURCE/tests/cli/runtime
export HEDDLE_STATS=stats.jsonl

# build NAME FLAGS...: makes ./NAME with Heddle and ./NAME-cc without.
build() {
    local name=$1
    shift
    heddle cc -O2 --fp=strict "$programs/$name.c" -o "$name" "$@"
    cc -O2 -ffp-contract=off -fopenmp "$programs/$name.c" -o "$name-cc"
}

# stat FUNCTION FIELD: from the last run, one line for each of the function's records.
stat() {
    jq -r --arg name "$1" "select(.function == \$name) | .$2" stats.jsonl
}

# expect_at_most NUMBER LIMIT
expect_at_most() {
    [[ $1 =~ ^[0-9]+$ && $1 -le $2 ]] || fail "line ${BASH_LINENO[0]}: '$1' is not at most $2"
}
