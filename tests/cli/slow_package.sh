# The Debian package holds a working Heddle, and a project can take Heddle from a git URL.
expect_accelerated() {
    expect_equal "$(HEDDLE_DEVICE=cpu HEDDLE_STATS=stats.jsonl "$1")" 2997
    expect_equal "$(jq -r 'select(.function == "scale").device' stats.jsonl)" cpu
}
project=$HEDDLE_SOURCE/tests/cli/project

cpack --config "$HEDDLE_BUILD/CPackConfig.cmake" -B . >/dev/null
dpkg-deb --field heddle_*.deb Depends >depends
expect_text depends libclang1
dpkg-deb --extract heddle_*.deb root
root/usr/bin/heddle-cc -O2 "$project"/*.c -o from-package
expect_accelerated ./from-package

cmake -S "$project" -B fetched -G Ninja "-DHEDDLE_URL=file://$HEDDLE_SOURCE" \
    "-DHEDDLE_COMMIT=$(git -C "$HEDDLE_SOURCE" rev-parse HEAD)" >/dev/null
cmake --build fetched >/dev/null
expect_accelerated fetched/program
