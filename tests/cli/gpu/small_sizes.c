// Linked into a benchmark with --wrap, it shrinks the sizes to what the stand-in can run.
#include <stdlib.h>

int __real_bench_setting(const char *name, int fallback);

int __wrap_bench_size(int size)
{
    const char *side = getenv("SMALL_SIDE");
    if (size < 64)
        return size < 10 ? size : 10;
    return size < 200 ? 64 : size >= 20000 ? 16384 : side ? atoi(side) : 256;
}

int __wrap_bench_setting(const char *name, int fallback)
{
    return __wrap_bench_size(__real_bench_setting(name, fallback));
}
