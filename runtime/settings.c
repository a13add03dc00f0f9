// Reads the HEDDLE_* variables. A value that makes no sense is an error.
#define _GNU_SOURCE
#include "state.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NULL if it is unset or empty.
static const char *variable(const char *name)
{
    const char *text = secure_getenv(name);
    return text != NULL && *text != '\0' ? text : NULL;
}

static Mode read_mode(void)
{
    static const char *const NAMES[] = {[MODE_AUTO] = "auto",
                                        [MODE_CPU] = "cpu",
                                        [MODE_OPENCL] = "opencl",
                                        [MODE_CUDA] = "cuda",
                                        [MODE_OFF] = "off"};
    const char *text = variable("HEDDLE_DEVICE");
    for (Mode mode = MODE_AUTO; mode <= MODE_OFF; mode++)
        if (text == NULL || strcmp(text, NAMES[mode]) == 0)
            return mode;
    heddle_fail("HEDDLE_DEVICE is '%s'; it must be auto, cpu, opencl, cuda or off", text);
}

static int read_integer(const char *name, int lowest, int highest, int otherwise)
{
    const char *text = variable(name);
    if (text == NULL)
        return otherwise;
    char *end = NULL;
    long value = strtol(text, &end, 10);
    if (*end != '\0' || value < lowest || value > highest)
        heddle_fail("%s is '%s'; it must be a whole number from %d to %d", name, text, lowest,
                    highest);
    return (int)value;
}

// The program may have chosen a locale with a decimal comma.
static double read_decimal(const char *text, char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    double value = strtod_l(text, end, plain);
    freelocale(plain);
    return value;
}

static double read_number(const char *name)
{
    const char *text = variable(name);
    if (text == NULL)
        return -1;
    char *end = NULL;
    double value = read_decimal(text, &end);
    if (*end != '\0' || !isfinite(value) || value < 0)
        heddle_fail("%s is '%s'; it must be a number that is not negative", name, text);
    return value;
}

static int64_t read_bytes(const char *name)
{
    static const char UNITS[] = "KMG";
    const char *text = variable(name);
    if (text == NULL)
        return 0;
    char *end = NULL;
    double bytes = read_decimal(text, &end);
    const char *unit = *end != '\0' ? strchr(UNITS, toupper((unsigned char)*end)) : NULL;
    if (unit != NULL) {
        bytes *= pow(1024, (double)(unit - UNITS + 1));
        end++;
    }
    if (*end != '\0' || !(bytes >= 1 && bytes < 0x1p62))
        heddle_fail("%s is '%s'; it must be a size such as 512M (K, M and G are powers of 1024)",
                    name, text);
    return (int64_t)bytes;
}

// Absolute, since the program may change its directory before the file is written.
static char *read_path(const char *name)
{
    const char *text = variable(name);
    if (text == NULL)
        return NULL;
    char *directory = *text != '/' ? getcwd(NULL, 0) : NULL, *path = NULL;
    if (asprintf(&path, "%s%s%s", directory ? directory : "", directory ? "/" : "", text) < 0)
        heddle_fail("out of memory");
    free(directory);
    return path;
}

static int detect_cpu_level(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 1;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return has_avx512 ? 4 : 3;
#else
    return 1;
#endif
}

void heddle_read_settings(Settings *settings)
{
    int level = detect_cpu_level(), wanted_level = read_integer("HEDDLE_CPU_LEVEL", 1, 4, 4);
    *settings = (Settings){
        .mode = read_mode(),
        .device_count = read_integer("HEDDLE_DEVICE_COUNT", 1, MAX_DEVICES, 0),
        .device_memory = read_bytes("HEDDLE_DEVICE_MEMORY"),
        .cpu_level = LEAST(level, wanted_level),
        .checks = read_integer("HEDDLE_CHECK", 0, 1, 0),
        .check_tolerance = read_number("HEDDLE_CHECK_TOLERANCE"),
        .start_seconds = read_number("HEDDLE_START_SECONDS"),
        .statistics_path = read_path("HEDDLE_STATS"),
        .tuning_path = read_path("HEDDLE_TUNE"),
    };
}
