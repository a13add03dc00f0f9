# Installed and then moved, Heddle accelerates a CMake project and a Makefile project. What it built
# runs once Heddle is gone.
cmake --install "$HEDDLE_BUILD" --prefix "$PWD/first" >/dev/null
mv first "moved here"
prefix="$PWD/moved here"
PATH=$prefix/bin:${PATH#"$HEDDLE_BUILD":}

cp -r "$HEDDLE_SOURCE/tests/cli/project" project
cmake -S project -B with-cmake -G Ninja "-DCMAKE_PREFIX_PATH=$prefix" >/dev/null
cmake --build with-cmake >/dev/null
make --silent -C project CC=heddle-cc
cp project/program with-make

# The programs in libexec must find the headers too.
heddle cc -march=native "$HEDDLE_SOURCE/tests/programs/cuda/vector_add.cu" -o from-cuda
expect_equal "$(HEDDLE_DEVICE=cpu ./from-cuda)" ok
heddle opt -output=optimised "$HEDDLE_SOURCE/tests/programs/cuda/vector_add.cu"

expect_text "$prefix/share/man/man1/heddle.1" HEDDLE_DEVICE
# shellcheck source=packaging/completion.sh
source "$prefix/share/bash-completion/completions/heddle"
COMP_WORDS=(heddle exp) COMP_CWORD=1
_heddle heddle
expect_equal "${COMPREPLY[*]}" explain
COMP_WORDS=(heddle cc --rem) COMP_CWORD=2
_heddle heddle
expect_equal "${COMPREPLY[*]}" --remarks

rm -r "$prefix"
for program in with-cmake/program ./with-make; do
    expect_equal "$(HEDDLE_DEVICE=cpu HEDDLE_STATS=stats.jsonl $program)" 2997
    expect_equal "$(jq -r 'select(.function == "scale").device' stats.jsonl)" cpu
    nm --dynamic $program >symbols
    expect_text symbols heddle_state # So that its plug-ins share it
done
