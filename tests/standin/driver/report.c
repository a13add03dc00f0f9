// Keeps what kernels and calls did, and writes it to STANDIN_REPORT as one JSON object.
#include "driver/driver.h"

#include <jansson.h>

static GHashTable *traffic_by_kernel;
static json_t *counts;

Traffic *report_traffic(const char *kernel)
{
    if (!settings.report_path)
        return NULL;
    if (!traffic_by_kernel)
        traffic_by_kernel = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(traffic_by_kernel, kernel))
        g_hash_table_insert(traffic_by_kernel, (char *)kernel, g_new0(Traffic, 1));
    return g_hash_table_lookup(traffic_by_kernel, kernel);
}

uint64_t report_count(const char *name, uint64_t amount)
{
    if (!counts)
        counts = json_object();
    amount += json_integer_value(json_object_get(counts, name));
    json_object_set_new(counts, name, json_integer((json_int_t)amount));
    return amount;
}

static void describe_kernel(void *name, void *figures, void *kernels)
{
    const Traffic *traffic = figures;
    double touched = 32.0 * (double)traffic->sectors;
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"launches", traffic->launches},
        {"warp_instructions", traffic->instructions},
        {"global_load_bytes", traffic->global_load_bytes},
        {"global_store_bytes", traffic->global_store_bytes},
        {"sectors", traffic->sectors},
        {"edge_sectors", traffic->edge_sectors},
        {"table_bytes", traffic->table_bytes},
        {"shared_bytes", traffic->shared_bytes},
        {"local_bytes", traffic->local_bytes},
        {"worst_bank_conflict", traffic->worst_bank_conflict},
    };
    json_t *kernel = json_pack("{ss sf}", "name", name, "sector_efficiency",
                               touched ? (double)traffic->sector_bytes_used / touched : 1.0);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(kernel, fields[i].name, json_integer((json_int_t)fields[i].value));
    json_array_append_new(kernels, kernel);
}

void report_write(void)
{
    json_t *kernels = json_array();
    if (traffic_by_kernel)
        g_hash_table_foreach(traffic_by_kernel, describe_kernel, kernels);
    json_t *report = json_pack("{so sO?}", "kernels", kernels, "counts", counts);
    if (json_dump_file(report, settings.report_path, JSON_INDENT(2)) != 0)
        refuse(CUDA_ERROR_UNKNOWN, "cannot write %s", settings.report_path);
    json_decref(report);
}
