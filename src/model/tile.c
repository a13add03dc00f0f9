// Tiles the outer band of isl's schedule, and runs the tiles by wavefronts.
//
// No dependence runs backwards along any function of the band. So a tile needs only tiles whose
// coordinates are no larger, and those whose coordinates have the same sum need nothing of each
// other.
#include "model/schedule.h"

#include "model/unit.h"

enum {
    MAX_TILED = 4
};

// By the number of tiled loops: the bytes along memory, and the extents of the others. A tile's
// data should stay in the second-level cache while its rows keep vector loops long.
static const struct {
    int row_bytes, first, others;
} SIZES[MAX_TILED + 1] = {[2] = {8192, 64, 64}, [3] = {4096, 24, 32}, [4] = {4096, 8, 20}};

// A tile that holds whole loops has its data many times over, and is made narrower.
static const int DEEP_ROW_BYTES = 512;

static int element_size(const ScheduleUnit *unit)
{
    FOR_EACH (const Access, access, unit->accesses)
        if (access->writes)
            return (int)access->place->type->size;
    return sizeof(double);
}

static int contiguous_member(isl_multi_union_pw_aff *band, int members, const ScheduleUnit *main)
{
    int found = -1;
    for (int member = 0; member < members; member++) {
        isl_union_pw_aff *function = isl_multi_union_pw_aff_get_at(band, member);
        if (function_follows(function, main, unit_contiguous_counter(main)))
            found = member;
        isl_union_pw_aff_free(function);
    }
    return found;
}

static int tile_size(isl_multi_union_pw_aff *band, int members, int member,
                     const ScheduleUnit *main)
{
    if (member != contiguous_member(band, members, main))
        return member == 0 ? SIZES[members].first : SIZES[members].others;
    bool is_deep = list_count(main->loops) > members;
    return (is_deep ? DEEP_ROW_BYTES : SIZES[members].row_bytes) / element_size(main);
}

// counters[0] is the wavefront. The last coordinate is what the others leave of it.
static isl_union_set *give_one_tile(Scope scope, const List *units, isl_multi_union_pw_aff *band,
                                    const List *counters)
{
    Model *model = scope.model;
    int members = list_count(counters);
    isl_union_set *instances = units_give_instances(scope, units);
    isl_pw_aff *rest = affine_give_symbol(model, symbol_of_counter(model, list_at(counters, 0)));
    for (int member = 0; member < members; member++) {
        isl_pw_aff *coordinate = rest;
        if (member + 1 < members) {
            coordinate =
                affine_give_symbol(model, symbol_of_counter(model, list_at(counters, member + 1)));
            rest = isl_pw_aff_sub(rest, isl_pw_aff_copy(coordinate));
        }
        isl_union_pw_aff *function = isl_multi_union_pw_aff_get_at(band, member);
        instances = instances_in_tile(model, instances, function, coordinate,
                                      tile_size(band, members, member, units_deepest(units)));
        isl_union_pw_aff_free(function);
    }
    return instances;
}

static Stmt *generate_tiles(Scope scope, const List *units, isl_union_set *tile, List *counters)
{
    if (list_count(counters) == 0)
        return units_generate(scope, units, tile, ORDER_VECTOR_INSIDE);
    Variable *counter = g_ptr_array_steal_index(counters, 0);
    Stmt *loop = loop_over_instances(scope, tile, counter, counters);
    Stmt *body =
        loop ? generate_tiles(scope_enter_loop(scope, &loop->loop), units, tile, counters) : NULL;
    if (!body)
        return NULL;
    loop->loop.body = stmt_block(list_copy(stmt_children(body)));
    return loop;
}

static Stmt *tile_band(Scope scope, const List *units, isl_schedule_node *node, int members)
{
    List *counters = list_of(variable_new("wave", type_index));
    for (int member = 1; member < members; member++)
        list_add(counters, variable_new("tile", type_index));
    isl_multi_union_pw_aff *band = isl_schedule_node_band_get_partial_schedule(node);
    isl_union_set *tile = give_one_tile(scope, units, band, counters);
    Stmt *code = generate_tiles(scope, units, tile, counters);
    isl_union_set_free(tile);
    isl_multi_union_pw_aff_free(band);
    return code;
}

Stmt *model_tile(Scope scope, Stmt *loop, int *tile_loops)
{
    const List *units = units_of_nest(scope, loop);
    if (!units)
        return NULL;
    isl_schedule_node *node = units_give_schedule(scope, units, false);
    bool may_permute = isl_schedule_node_get_type(node) == isl_schedule_node_band &&
                       isl_schedule_node_band_get_permutable(node) == isl_bool_true;
    int members = may_permute ? MIN(isl_schedule_node_band_n_member(node), MAX_TILED) : 0;
    Stmt *code = members >= 2 ? tile_band(scope, units, node, members) : NULL;
    isl_schedule_node_free(node);
    *tile_loops = members - 1;
    return code;
}
