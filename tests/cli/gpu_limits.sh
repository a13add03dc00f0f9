# shellcheck shell=bash
# Launches stay legal for more rows than a grid is high, and on devices that allow only small blocks.
# shellcheck source=tests/cli/gpu/helpers.sh
source "$HEDDLE_SOURCE/tests/cli/gpu/helpers.sh"

for name in product total; do
    build "$name"
    got=$(POCL_MAX_WORK_GROUP_SIZE=16 HEDDLE_DEVICE=opencl HEDDLE_STATS=stats ./kernel 21 5)
    expect_equal "$got" "$(HEDDLE_DEVICE=off ./kernel 21 5)"
    expect_equal "$(jq -r .device stats)" opencl
done

need_standin
cat >tall.c <<'END'
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **arguments)
{
    int rows = atoi(arguments[1]), width = count;
    unsigned char *marks = calloc(rows, width);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < width; j++)
            if (j == 1)
                marks[i * width + j] = i % 251;
    printf("%d\n", marks[rows * width - 1]);
}
END
heddle cc '--sizes={ kernel[i] -> block[1,2] }' tall.c -o tall
expect_equal "$(HEDDLE_DEVICE=cuda HEDDLE_STATS=stats on_standin ./tall 65540)" $((65539 % 251))
expect_equal "$(jq -r .device stats)" cuda
