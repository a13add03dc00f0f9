# A small program with one region, in two files, for the tests of the command line.

cat >scale.h <<'END'
#ifdef __cplusplus
extern "C"
#endif
void scale(int n, float *a, float by);
END
cat >scale.c <<'END'
#include "scale.h"
void scale(int n, float *a, float by)
{
    int i;
    for (i = 0; i < n; i++)
        a[i] = a[i] * by + 1;
}
END
cat >main.c <<'END'
#include <stdio.h>
#include "scale.h"
int main(void)
{
    static float a[100] = {1, 2, 3};
    scale(100, a, 2);
    printf("%g %g\n", a[2], a[99]);
    return 0;
}
END

# expect_accelerated PROGRAM [OUTPUT]: it prints the right result, and a region ran in CPU kernels.
expect_accelerated() {
    rm -f statistics
    expect_equal "$(HEDDLE_DEVICE=cpu HEDDLE_STATS=statistics "$1")" "${2:-7 1}"
    expect_equal "$(jq -s 'any(.device == "cpu")' statistics)" true
}
