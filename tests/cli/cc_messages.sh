# Messages are the host compiler's own, and Heddle's faults never fail a build.
# shellcheck source=/dev/null
source "$HEDDLE_SOURCE/tests/cli/support/scale.sh"

# expect_same_messages ARGUMENTS...
expect_same_messages() {
    local ours=0 theirs=0
    cc "$@" 2>theirs || theirs=$?
    rm -f out.o
    heddle cc "$@" 2>ours || ours=$?
    expect_equal "$ours" "$theirs"
    cmp ours theirs
}

{ cat scale.c && echo 'int broken = ;'; } >invalid.c
expect_same_messages -c invalid.c -o out.o
[[ ! -e out.o ]]
expect_same_messages -c missing.c -o out.o
expect_same_messages -c scale.c main.c -o out.o
expect_same_messages -c scale.c -fno-such-flag -o out.o
expect_same_messages -c scale.c -o scale.c

sed 's/int i;/int i, unused;/' scale.c >warns.c
expect_same_messages -Wall -Werror -c warns.c -o out.o
[[ ! -e out.o ]]
expect_same_messages -Wall -c warns.c -o out.o
expect_text ours "warns.c:4:12: warning"
heddle cc out.o main.c -o warned
expect_accelerated ./warned

# Flags that only gcc knows, an old standard and every warning; cc itself would refuse the pragma.
sed 's/^    for/#pragma heddle independent\n&/' scale.c >marked.c
heddle cc -std=c89 -pedantic -Wall -Wextra -Wshadow -Wconversion -Wlogical-op -Werror \
    -fno-tree-pre --param max-unroll-times=2 -O2 marked.c main.c -o strict
expect_accelerated ./strict

sed 's/independent/independant/' marked.c >misspelt.c
expect_failure "misspelt.c:5:1: error: cannot read '#pragma heddle independant'" \
    heddle cc -c misspelt.c
expect_failure "did you mean '--remarks'" heddle cc --remark scale.c
expect_failure "did you mean 'strict'" heddle cc --fp=strikt scale.c
expect_failure "did you mean 'fuse'" heddle cc --disable=fuze scale.c
expect_failure "such as sm_90" heddle cc --gpu-arch=hopper scale.c
expect_failure "did you mean 'explain'" heddle explane scale.c
HEDDLE_CC=heddle-cc expect_failure "is Heddle itself" heddle cc -c scale.c
HEDDLE_CC=no-such-compiler expect_failure "cannot run no-such-compiler" heddle cc -c scale.c

heddle cc --remarks -c scale.c 2>remarks
expect_text remarks "scale.c:5:5: remark: accelerated"
heddle cc --remarks --coverage -c scale.c 2>remarks
expect_text remarks "cannot honour --coverage"

# An installation whose translator crashes, and a host compiler that refuses the kernels.
mkdir broken
cp "$HEDDLE_BUILD/heddle" broken
ln -s "$HEDDLE_BUILD/runtime" "$HEDDLE_BUILD/runtime-sources" "$HEDDLE_BUILD/headers" broken
printf '#!/bin/sh\nkill -SEGV $$\n' >broken/heddle-translate
printf '#!/bin/sh\ncase "$*" in *kernels.c*) exit 1 ;; esac\nexec cc "$@"\n' >picky-cc
chmod +x broken/heddle-translate picky-cc
HEDDLE_FATAL=0 broken/heddle cc scale.c main.c -o plain 2>messages
expect_text messages "scale.c:1:1: warning: Heddle failed"
expect_equal "$(./plain)" "7 1"
HEDDLE_FATAL=1 expect_failure "error: Heddle failed" broken/heddle cc -c scale.c
mkdir temporary
TMPDIR=temporary HEDDLE_FATAL=0 HEDDLE_CC=./picky-cc heddle cc scale.c main.c -o plainer 2>messages
expect_text messages "refused Heddle's kernels"
expect_equal "$(./plainer)" "7 1"
expect_equal "$(ls temporary)" ""
