// Opens two plug-ins privately, calls each, and closes them before the statistics are written.
#include <dlfcn.h>
#include <stdio.h>

int main(void)
{
    static float x[10000];
    const char *names[][2] = {{"./first.so", "first"}, {"./second.so", "second"}};
    for (int i = 0; i < 4; i++) {
        void *plugin = dlopen(names[i % 2][0], RTLD_NOW | RTLD_LOCAL);
        void (*function)(int, float *) = (void (*)(int, float *))dlsym(plugin, names[i % 2][1]);
        function(10000, x);
        dlclose(plugin);
    }
    printf("%g\n", x[9999]);
    return 0;
}
