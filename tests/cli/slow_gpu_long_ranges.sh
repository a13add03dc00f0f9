# shellcheck shell=bash
# A sum of more than 2^32 terms, and a map over more than 2^31 elements.
cat >long.c <<'END'
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **arguments)
{
    long terms = atol(arguments[1]), length = atol(arguments[2]), total = 0;
    for (long i = 0; i < terms; i++)
        total += i >> 31;
    printf("%ld\n", total);
    unsigned char *marks = malloc(length);
    for (long i = 0; i < length; i++)
        marks[i] = i >> 24;
    printf("%d\n", marks[length - 1]);
}
END
heddle cc long.c -o long
got=$(POCL_MEMORY_LIMIT=16 HEDDLE_DEVICE=opencl HEDDLE_STATS=stats ./long $((2 ** 32 + 5)) $((2 ** 31 + 9)))
expect_equal "$(xargs <<<"$got")" "$((2 ** 31 + 10)) 128"
expect_equal "$(jq -r .device stats | xargs)" "opencl opencl"
