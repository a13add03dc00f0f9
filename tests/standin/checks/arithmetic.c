// The stand-in's arithmetic, with the host's as the oracle: each expression is compiled for both
// and run on seeded inputs. CUDA's maths library brings in most of the rarer instructions.
#include "standin/checks/support/gpu.h"

#include <math.h>

enum {
    COUNT = 1024
};

// Of integers a and b, which are not 0, and doubles x and y. The first list must match exactly.
// clang-format off
#define EXACT(X)                                                                                   \
    X((int)a / ((int)b | 2)) X((int)a % 7) X((unsigned)a % (unsigned)(b | 1)) X(a / b % 1000)      \
    X((unsigned long)a / 10 % 1000) X((int)a >> (b & 31)) X((unsigned)a << (b & 31))               \
    X((signed char)a * (unsigned char)b) X((short)a < (short)b ? (short)a : (short)b)              \
    X((a >> 13) & 0x3F) X((unsigned)a << 5 | (unsigned)a >> 27) X((int)a > 0 && (unsigned)b > 9)   \
    X((float)a) X((double)(unsigned long)a) X((int)x) X((long)(x * 1e9)) X((float)x / (float)y)    \
    X((float)x * (float)y + 1.0f) X(fmaf(x, y, 0.1f)) X(sqrtf(fabsf((float)x))) X(x / y)           \
    X(floor(x) + ceilf(y) + round(x) + rint(y)) X(fmod(x, y)) X(fmodf(x, y)) X(fmin(x, y))         \
    X(copysign(x, y)) X(fmax(x, sqrt(y)))

#define CLOSE(X)                                                                                   \
    X(sinf(x)) X(cosf(x * 1e6)) X(expf(x)) X(logf(fabs(x))) X(powf(fabs(x), y)) X(tanhf(x))        \
    X(erff(x)) X(atan2f(x, y)) X(cbrtf(x)) X(sin(x * 1e12)) X(exp(x)) X(log(fabs(x)))              \
    X(pow(fabs(x), y)) X(tanh(x)) X(hypot(x, y)) X(tgamma(fabs(x))) X(acos(x / 10))
// clang-format on

#define AS_TEXT(expression) #expression,
#define AS_VALUE(expression) (double)(expression),

static const char *const EXPRESSIONS[] = {EXACT(AS_TEXT) CLOSE(AS_TEXT)};
enum {
    EXACT_COUNT = G_N_ELEMENTS(((const char *[]){EXACT(AS_TEXT)}))
};

typedef struct {
    long a, b;
    double x, y;
} Input;

static void check_results(Input input, const double *got)
{
    long a = input.a, b = input.b;
    double x = input.x, y = input.y;
    // NOLINTNEXTLINE(bugprone-integer-division): those are under test too
    double want[] = {EXACT(AS_VALUE) CLOSE(AS_VALUE)};
    for (size_t i = 0; i < G_N_ELEMENTS(want); i++) {
        double tolerance = i < EXACT_COUNT ? 0 : strstr(EXPRESSIONS[i], "f(") ? 2e-6 : 1e-13;
        if (!(fabs(got[i] - want[i]) <= tolerance * fabs(want[i])))
            fail_msg("%s is %.17g, expected %.17g", EXPRESSIONS[i], got[i], want[i]);
    }
}

static long random_integer(GRand *random)
{
    long bits = (long)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
    bits >>= g_rand_int_range(random, 0, 60);
    return bits ? bits : 1;
}

static void expressions_match_the_host(G_GNUC_UNUSED void **state)
{
    static Input inputs[COUNT];
    static double results[COUNT][G_N_ELEMENTS(EXPRESSIONS)];
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < COUNT; i++)
        inputs[i] = (Input){random_integer(random), random_integer(random),
                            g_rand_double_range(random, -9, 9), g_rand_double_range(random, -9, 9)};
    g_autoptr(GString) body = g_string_new("t += blockIdx.x * blockDim.x;"
                                           "long a = in[4 * t], b = in[4 * t + 1];"
                                           "double x = ((double *)in)[4 * t + 2];"
                                           "double y = ((double *)in)[4 * t + 3];");
    g_string_append_printf(body, "out += t * %zu;", G_N_ELEMENTS(EXPRESSIONS));
    for (size_t i = 0; i < G_N_ELEMENTS(EXPRESSIONS); i++)
        g_string_append_printf(body, "*out++ = %s;\n", EXPRESSIONS[i]);
    CUdeviceptr out = upload(NULL, sizeof results);
    MUST(launch(build_kernel("long *in, double *out", body->str), COUNT / 128, 128, NULL,
                upload(inputs, sizeof inputs), out));
    MUST(cuMemcpyDtoH(results, out, sizeof results));
    for (int i = 0; i < COUNT; i++)
        check_results(inputs[i], results[i]);
}

static void warps_exchange_values(G_GNUC_UNUSED void **state)
{
    float out[ARRAY_LENGTH];
    MUST(run_body("out[t] = __shfl_down_sync(~0u, in[t], 3, 16);"
                  "out[64 + t] = __shfl_up_sync(~0u, in[t], 2);"
                  "out[128 + t] = __shfl_xor_sync(~0u, in[t], 5) + __shfl_sync(~0u, in[t], 7);"
                  "out[192 + t] = __popc(__ballot_sync(~0u, t < 40)) + __reduce_max_sync(~0u, t);"
                  "out[256 + t] = __syncthreads_count(t % 4 == 0);",
                  64, out));
    for (int t = 0; t < 64; t++) {
        assert_int_equal(out[t], t % 16 < 13 ? t + 3 : t);
        assert_int_equal(out[64 + t], t % 32 >= 2 ? t - 2 : t);
        assert_int_equal(out[128 + t], (t ^ 5) + t / 32 * 32 + 7);
        assert_int_equal(out[192 + t], t < 32 ? 32 + 31 : 8 + 63);
        assert_int_equal(out[256 + t], 16);
    }
}

static void packed_parts_are_multiplied(G_GNUC_UNUSED void **state)
{
    float out[ARRAY_LENGTH];
    MUST(run_body("int parts = 0xFFFE0003 + t, bytes = 0x04FF0201;"
                  "out[0] = __dp2a_lo(parts, bytes, 100);"
                  "out[1] = __dp2a_hi(parts, bytes, 100);"
                  "out[2] = __dp4a(parts, bytes, 100);",
                  1, out));
    assert_int_equal(out[0], 100 + 3 * 1 - 2 * 2);
    assert_int_equal(out[1], 100 - 3 * 1 - 2 * 4);
    assert_int_equal(out[2], 100 + 3 * 1 + 2 * 1 - 1 * 4);
}

static void atomics_count_every_thread(G_GNUC_UNUSED void **state)
{
    float out[ARRAY_LENGTH];
    MUST(run_body("__shared__ int most; if (!t) most = 0, out[0] = 0; __syncthreads();"
                  "atomicAdd(out, in[t]); atomicMax(&most, t); __syncthreads(); out[1] = most;",
                  100, out));
    assert_int_equal(out[0], 4950);
    assert_int_equal(out[1], 99);
}

// A is 8 by 4 and holds 0 to 31 by rows; B is 4 by 8 and holds 32 to 63 by columns.
static void tensor_cores_multiply_doubles(G_GNUC_UNUSED void **state)
{
    float out[ARRAY_LENGTH];
    MUST(run_body("double c0 = 1, c1 = 1;"
                  "asm(\"mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, "
                  "{%0,%1};\" : \"+d\"(c0), \"+d\"(c1) : \"d\"(1.0 * t), \"d\"(32.0 + t));"
                  "out[2 * t] = c0; out[2 * t + 1] = c1;",
                  32, out));
    for (int place = 0; place < 64; place++) {
        int sum = 1;
        for (int k = 0; k < 4; k++)
            sum += (place / 8 * 4 + k) * (32 + place % 8 * 4 + k);
        assert_int_equal(out[place], sum);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_match_the_host),
        cmocka_unit_test(warps_exchange_values),
        cmocka_unit_test(packed_parts_are_multiplied),
        cmocka_unit_test(atomics_count_every_thread),
        cmocka_unit_test(tensor_cores_multiply_doubles),
    };
    return cmocka_run_group_tests(tests, use_next_device, NULL);
}
