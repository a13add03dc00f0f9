// The stand-in's report, on access patterns whose cost is in every CUDA textbook. The report is
// written at exit, so each kernel runs in a child process.
#include "standin/checks/support/gpu.h"

#include <glib/gstdio.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static double measure(const char *body, const char *field)
{
    g_autofree char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_setenv("STANDIN_REPORT", path, true);
    fflush(NULL);
    if (fork() == 0) {
        use_next_device(NULL);
        exit(run_body(body, 32, NULL));
    }
    int status;
    wait(&status);
    assert_int_equal(status, 0);
    json_t *report = json_load_file(path, 0, NULL);
    g_remove(path);
    json_t *value = json_object_get(json_array_get(json_object_get(report, "kernels"), 0), field);
    assert_non_null(value);
    double number = json_number_value(value);
    json_decref(report);
    return number;
}

static void bytes_are_those_that_threads_request(G_GNUC_UNUSED void **state)
{
    const char *body = "float4 v = ((float4 *)in)[t]; out[t] = v.x + v.y + v.z + v.w + in[999];";
    assert_int_equal(measure(body, "global_load_bytes"), 32 * 20);
    assert_int_equal(measure(body, "global_store_bytes"), 32 * 4);
}

static void strides_and_offsets_waste_sectors(G_GNUC_UNUSED void **state)
{
    assert_float_equal(measure("out[t] = in[0];", "sector_efficiency"), 1, 0);
    assert_float_equal(measure("out[t + 1] = 0;", "sector_efficiency"), 0.8, 1e-6);
    assert_float_equal(measure("out[8 * t] = 0;", "sector_efficiency"), 0.125, 0);
}

static void only_unbroken_runs_have_edges(G_GNUC_UNUSED void **state)
{
    assert_int_equal(measure("out[t + 1] = 0;", "edge_sectors"), 1);
    assert_int_equal(measure("out[2 * t + 3] = 0;", "edge_sectors"), 0);
}

static void addresses_from_data_count_no_sectors(G_GNUC_UNUSED void **state)
{
    const char *body = "out[t] = in[8 * t + (((int *)in)[t] & 1)];";
    assert_int_equal(measure(body, "sectors"), 8);
    assert_int_equal(measure(body, "global_load_bytes"), 32 * 8);
}

static double conflict_of(const char *type, const char *index)
{
    g_autofree char *body =
        g_strdup_printf("__shared__ %s tile[1100]; tile[t] = ((%s *)in)[t]; __syncthreads();"
                        "((%s *)out)[t] = tile[%s];",
                        type, type, type, index);
    return measure(body, "worst_bank_conflict");
}

static void banks_conflict_within_a_phase(G_GNUC_UNUSED void **state)
{
    assert_int_equal(conflict_of("float", "32 * t"), 32);
    assert_int_equal(conflict_of("float", "33 * t"), 1);
    assert_int_equal(conflict_of("float", "t / 16 * 32"), 2);
    assert_int_equal(conflict_of("float4", "31 - t"), 1);
    assert_int_equal(conflict_of("float4", "2 * t"), 2);
    assert_int_equal(conflict_of("double", "4 * t"), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_are_those_that_threads_request),
        cmocka_unit_test(strides_and_offsets_waste_sectors),
        cmocka_unit_test(only_unbroken_runs_have_edges),
        cmocka_unit_test(addresses_from_data_count_no_sectors),
        cmocka_unit_test(banks_conflict_within_a_phase),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
