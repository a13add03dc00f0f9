# `heddle emit` writes a folder that builds by itself.
# shellcheck source=/dev/null
source "$HEDDLE_SOURCE/tests/cli/support/scale.sh"

sed -i '$a #include <heddle.h>\n#include <heddle/image.h>' main.c
mkdir project
mv scale.c main.c project
heddle emit --target=opencl -I. project/scale.c project/main.c -o ../"${PWD##*/}"/out
expect_text out/project/scale_kernels.cl __kernel
expect_text out/project/scale.c "a[i] = a[i] * by + 1;"
expect_failure "would overwrite a source" heddle emit --target=cpu -I. project/scale.c -o .
expect_failure "--target" heddle emit project/scale.c -o other
expect_failure "no such file" heddle emit --target=cpu missing.c -o other
[[ ! -e other ]]
rm -r project scale.h
PATH=/usr/bin:/bin make -s -j 2 -C out
expect_accelerated out/program
expect_equal "$(HEDDLE_DEVICE=opencl out/program)" "7 1"
