// Needs a point whose loops stay within boxes of constant size; gives the code that moves those
// boxes between global and shared memory by rows, and the point over the copies.
//
// An array has panels for all its accesses or for none. Only the kernel's own footprint is copied.
#include "gpu/panel.h"

#include "gpu/access.h"

enum {
    BANKS = 32,
    BANK_BYTES = 4,
    MOST_PADDING_WORDS = 4,
    SECTOR_BYTES = 32,
    ROW_THREADS = 32,
};

static const int SHEARS[] = {0, 1, -1, 2, -2};

static Variable *line_counter(const Panels *panels)
{
    return ((const Range *)list_last(panels->ranges))->counter;
}

// How far a hull moves along one side from a line to the next.
static int line_slope(const Panels *panels, const Hull *hull, int dimension)
{
    return panels->lines > 1 ? slope_in(hull->lower[dimension], line_counter(panels)) : 0;
}

// The side of a hull over all the lines of a block.
static int side_of(const Panels *panels, const Hull *hull, int dimension)
{
    return (int)hull->extent[dimension] +
           ABS(line_slope(panels, hull, dimension)) * (panels->lines - 1);
}

static int64_t rows_of(const Panels *panels, const Hull *hull)
{
    return hull->load->count > 1 ? side_of(panels, hull, 0) : 1;
}

static int64_t row_bytes(const Panels *panels, const Hull *hull)
{
    return side_of(panels, hull, hull->load->count - 1) * hull->load->type->size;
}

static void add_to_panels(List *panels, const Hull *hull, int shear)
{
    Panel *own = ARENA_NEW(Panel);
    *own = (Panel){.array = hull->load->array, .shear = shear, .hulls = list_of(hull)};
    own->whole = hulls_join(NULL, hull);
    for (int index = 0; index < list_count(panels); index++) {
        const Panel *other = list_at(panels, index);
        if (!hulls_meet(other->whole, own->whole))
            continue;
        own->whole = hulls_join(other->whole, own->whole);
        list_add_all(own->hulls, other->hulls);
        g_ptr_array_remove_index(panels, (guint)index);
        index = -1;
    }
    FOR_EACH (const Hull, part, own->hulls)
        if (part->is_write)
            own->written = hulls_join(own->written, part);
    list_add(panels, own);
}

// Two loops may have one counter, and then a load's text would not tell its panel.
static bool share_a_load(const Panel *first, const Panel *second)
{
    FOR_EACH (const Hull, one, first->hulls)
        FOR_EACH (const Hull, other, second->hulls)
            if (expr_equal(one->load, other->load))
                return true;
    return false;
}

// Whether each point alone stores to its written hulls, and has no second copy of them.
static Expr *are_consistent(const List *panels, const List *ranges)
{
    Expr *all = expr_bool(true);
    FOR_EACH (const Panel, panel, panels) {
        if (panel->written && !hull_is_exclusive(panel->written, ranges))
            return expr_bool(false);
        FOR_EACH (const Panel, other, panels) {
            if (other != panel && share_a_load(panel, other))
                return expr_bool(false);
            if (other == panel || !panel->written)
                continue;
            all = expr_and(all, hulls_are_apart(panel->written, other->whole, ranges, true));
            if (other->written && list_find(panels, other) < list_find(panels, panel))
                all = expr_and(all, hulls_are_apart(panel->written, other->written, ranges, false));
        }
    }
    return all;
}

static bool take_array(Panels *panels, Stmt *point, const Array *array, int shear, int64_t *room)
{
    List *own = list_new();
    FOR_EACH (const Hull, hull, hulls_of(point, array, shear, panels->ranges))
        add_to_panels(own, hull, shear);
    int64_t bytes = 0, word = MAX(array->element->size, BANK_BYTES);
    FOR_EACH (const Panel, panel, own)
        bytes += rows_of(panels, panel->whole) *
                     (row_bytes(panels, panel->whole) + MOST_PADDING_WORDS * word) +
                 VECTOR_BYTES;
    Expr *requirement = are_consistent(own, panels->ranges);
    if (list_count(own) == 0 || bytes > *room || expr_is_integer(requirement, 0))
        return false;
    *room -= bytes;
    list_add_all(panels->panels, own);
    panels->requirement = expr_and(panels->requirement, requirement);
    return true;
}

static void try_array(Panels *panels, Stmt *point, Array *array, int64_t *room)
{
    bool may_change_unseen =
        array->may_coincide && arrays_may_meet(list_of(array), stmt_uses(point).arrays_written);
    if (may_change_unseen || !copyable_footprint(panels->lowering, array))
        return;
    size_t shears = array->rank > 1 ? G_N_ELEMENTS(SHEARS) : 1;
    for (size_t index = 0; index < shears; index++)
        if (take_array(panels, point, array, SHEARS[index], room))
            return;
}

// An array that is only written gains from a panel only in a tile, which stores it by diagonals.
Panels panels_find(Lowering *lowering, Stmt *point, const List *ranges, int lines)
{
    Panels panels = {lowering, ranges, lines, list_new(), expr_bool(true)};
    Uses uses = stmt_uses(point);
    int64_t room = SMALL_SHARED_BYTES;
    FOR_EACH (Array, array, uses.arrays_written)
        if (list_has(uses.arrays_read, array) || lowering->kernel->shape == SHAPE_GENERAL)
            try_array(&panels, point, array, &room);
    FOR_EACH (Array, array, list_count(panels.panels) > 0 ? uses.arrays_read : NULL)
        if (!list_has(uses.arrays_written, array))
            try_array(&panels, point, array, &room);
    return panels;
}

// The most words that a warp asks of one bank, when its threads are `step` elements apart.
static int conflict_of(int64_t step, int64_t size)
{
    int64_t word = MAX(size, BANK_BYTES), banks = BANKS * BANK_BYTES / word, last = -1;
    int words[BANKS] = {0}, most = 0;
    for (int64_t lane = 0; lane < banks; lane++) {
        int64_t own = lane * ABS(step) * size / word;
        words[own % banks] += own != last;
        most = MAX(most, words[own % banks]);
        last = own;
    }
    return most;
}

static int64_t lane_slope(const Panel *panel, const Hull *hull, int dimension, const Variable *lane)
{
    const Expr *slope = expr_slope(sheared_subscript(hull->load, dimension, panel->shear), lane);
    return slope && slope->kind == EXPR_INTEGER ? slope->integer : 0;
}

// The padded length of a row with which the panel's columns and diagonals conflict least.
static int64_t pitch_of(const Panel *panel, int64_t length, const List *lanes)
{
    int64_t size = panel->array->element->size, best = length, least = INT64_MAX;
    int64_t most = length + MOST_PADDING_WORDS * MAX(BANK_BYTES / size, 1);
    for (int64_t pitch = length; pitch <= most; pitch++) {
        int64_t cost = 0;
        FOR_EACH (const Hull, hull, panel->hulls)
            FOR_EACH (const Variable, lane, lanes) {
                int conflict = conflict_of(lane_slope(panel, hull, 0, lane) * pitch +
                                               lane_slope(panel, hull, 1, lane),
                                           size);
                cost += conflict > 2 ? BANKS * conflict : conflict;
            }
        if (cost < least) {
            best = pitch;
            least = cost;
        }
    }
    return best;
}

static void declare_panel(const Panels *panels, Panel *panel, Crew crew, const List *lanes,
                          Stmt *declarations)
{
    const Array *array = panel->array;
    int64_t extents[MAX_HULL_RANK] = {0};
    const List *sides =
        panels->lines > 1 ? list_of(side_new(line_counter(panels), crew.first_line, panels->lines))
                          : NULL;
    for (int dimension = 0; dimension < array->rank; dimension++) {
        extents[dimension] = side_of(panels, panel->whole, dimension);
        panel->origin[dimension] = lowest_in(panel->whole->lower[dimension], sides);
    }
    if (array->rank > 1)
        extents[1] = pitch_of(panel, extents[1], lanes);
    panel->tile = declare_array(declarations, arena_printf("%s_panel", array->name), array->element,
                                STORAGE_SHARED, array->rank, extents);
}

// One copy of some hulls of a panel, in either direction.
typedef struct {
    const Panels *panels;
    const Panel *panel;
    const Hull *whole;
    const List *parts;
    const Box *box;
    const char *box_name;
} Copy;

static Expr *element_at(const Panel *panel, Expr *const *sheared)
{
    Expr *subscripts[MAX_HULL_RANK] = {sheared[0]};
    if (panel->array->rank > 1)
        subscripts[1] = expr_subtract(sheared[1], expr_scale(sheared[0], panel->shear));
    return expr_load(panel->array, subscripts);
}

// Tells the cells that are in the box, and that belong to no line past the last.
static Mask mask_of(const Copy *copy, Stmt *block)
{
    const Panels *panels = copy->panels;
    const Array *array = copy->panel->array;
    List *sides = list_new(), *constraints = list_new();
    Expr *cell[MAX_HULL_RANK] = {0};
    for (int dimension = 0; dimension < array->rank; dimension++) {
        Variable *counter = variable_new(dimension_name(array, dimension), type_index);
        cell[dimension] = expr_variable(counter);
        list_add(sides, side_new(counter, copy->panel->origin[dimension],
                                 side_of(panels, copy->panel->whole, dimension)));
        int slope = line_slope(panels, copy->whole, dimension);
        if (slope == 0)
            continue;
        const Range *line = list_last(panels->ranges);
        Expr *last =
            expr_replace(copy->whole->lower[dimension], line->counter, expr_offset(line->end, -1));
        Expr *highest = expr_offset(last, copy->whole->extent[dimension] - 1);
        list_add(constraints, slope > 0 ? constraint_at_most(cell[dimension], highest)
                                        : constraint_at_most(last, cell[dimension]));
    }
    constraints_add_box(constraints, panels->lowering, element_at(copy->panel, cell), copy->box,
                        copy->box_name);
    return mask_new(block, constraints, sides);
}

static int64_t cells_of(const Hull *hull)
{
    return hull->extent[0] * (hull->load->count > 1 ? hull->extent[1] : 1);
}

// Whether the box around both holds nothing else.
static bool form_box(const Hull *first, const Hull *second)
{
    const Hull *both = hulls_join(first, second);
    int64_t common = 1;
    for (int dimension = 0; dimension < both->load->count; dimension++)
        common *=
            MAX(first->extent[dimension] + second->extent[dimension] - both->extent[dimension], 0);
    return cells_of(both) == cells_of(first) + cells_of(second) - common;
}

// The same cells in as few hulls as pairs can be joined to.
static List *joined(const List *hulls)
{
    List *parts = list_new();
    FOR_EACH (const Hull, hull, hulls) {
        const Hull *own = hull;
        for (int index = 0; index < list_count(parts); index++)
            if (form_box(list_at(parts, index), own)) {
                own = hulls_join(g_ptr_array_steal_index(parts, (guint)index), own);
                index = -1;
            }
        list_add(parts, own);
    }
    return parts;
}

// A corner that no access reaches may be another block's to write.
static Expr *is_in_parts(const Copy *copy, Expr *const *offsets)
{
    Expr *any = expr_bool(false);
    FOR_EACH (const Hull, part, joined(copy->parts)) {
        Expr *all = expr_bool(true);
        for (int dimension = 0; dimension < part->load->count; dimension++) {
            int64_t first = hull_offset(part, copy->panel->whole, dimension);
            Expr *end = small(first + side_of(copy->panels, part, dimension));
            if (first > 0 || dimension == part->load->count - 1)
                all = expr_and(all, at_least(offsets[dimension], small(first)));
            all = expr_and(all, expr_less(offsets[dimension], end));
        }
        any = expr_or(any, all);
    }
    return any;
}

// How many elements a row starts past a sector's edge, if the array's rows start at one.
static Expr *misalignment(Expr *start, int per_sector)
{
    Polynomial *rest = list_new();
    FOR_EACH (const Term, term, polynomial_from_expr(start))
        if (term->coefficient % per_sector != 0)
            list_add(rest, term);
    return narrow(expr_binary(OP_BIT_AND, polynomial_to_expr(rest), expr_index(per_sector - 1)));
}

// Each warp moves whole sectors of one row at a time.
static Stmt *copy_panel(const Copy *copy, Crew crew, bool is_store)
{
    const Panel *panel = copy->panel;
    int last = panel->array->rank - 1, width = last > 0 ? ROW_THREADS : crew.threads;
    int height = crew.threads / width, per_sector = SECTOR_BYTES / (int)panel->array->element->size;
    Stmt *block = stmt_block(NULL);
    Mask mask = mask_of(copy, block);
    int rows = (int)rows_of(copy->panels, panel->whole);
    Repeat turn = repeat(block, "turn", (rows + height - 1) / height, "unroll 4");
    Expr *offsets[MAX_HULL_RANK] = {0}, *cell[MAX_HULL_RANK] = {0};
    if (last > 0) {
        offsets[0] =
            stmt_let(turn.body, "row",
                     expr_add(divide(crew.thread, small(width)), expr_scale(turn.counter, height)));
        cell[0] = expr_add(panel->origin[0], widen(offsets[0]));
    }
    cell[last] = panel->origin[last];
    Expr *early = misalignment(element_at(panel, cell)->operands[last], per_sector);
    int length = side_of(copy->panels, panel->whole, last) +
                 (early->kind == EXPR_INTEGER ? (int)early->integer : per_sector - 1);
    Repeat piece = unrolled(turn.body, "piece", (length + width - 1) / width);
    Expr *place = expr_add(last > 0 ? modulo(crew.thread, small(width)) : crew.thread,
                           expr_scale(piece.counter, width));
    offsets[last] = stmt_let(piece.body, "column", expr_subtract(place, early));
    cell[last] = expr_add(cell[last], widen(offsets[last]));
    Expr *global = element_at(panel, cell), *shared = expr_load(panel->tile, offsets);
    stmt_append(when(piece.body, expr_and(is_in_parts(copy, offsets), mask_holds(&mask, offsets))),
                is_store ? stmt_assign(global, shared) : stmt_assign(shared, global));
    return stmt_if(crew.is_needed, block, NULL);
}

void panels_fill(const Panels *panels, Crew crew, const List *lanes, Stmt *declarations,
                 Stmt *block)
{
    FOR_EACH (Panel, panel, panels->panels) {
        Array *array = panel->array;
        const Footprint *footprint = copyable_footprint(panels->lowering, array);
        declare_panel(panels, panel, crew, lanes, declarations);
        Copy copy = {panels,
                     panel,
                     panel->whole,
                     footprint->written ? panel->hulls : list_of(panel->whole),
                     box_union(footprint->read, footprint->written, array->rank),
                     array->name};
        stmt_append(block, stmt_comment(arena_printf("Load a panel of %s, by rows.", array->name)));
        stmt_append(block, copy_panel(&copy, crew, false));
    }
}

void panels_store(const Panels *panels, Crew crew, Stmt *block)
{
    FOR_EACH (const Panel, panel, panels->panels) {
        if (!panel->written)
            continue;
        List *stores = list_new();
        FOR_EACH (const Hull, hull, panel->hulls)
            if (hull->is_write)
                list_add(stores, hull);
        Copy copy = {panels,
                     panel,
                     panel->written,
                     stores,
                     copyable_footprint(panels->lowering, panel->array)->written,
                     arena_printf("%s_written", panel->array->name)};
        stmt_append(block, stmt_comment(arena_printf("Store what may have changed of %s.",
                                                     panel->array->name)));
        stmt_append(block, copy_panel(&copy, crew, true));
    }
}

static Expr *use_panel(Expr *expr, void *context)
{
    const Panels *panels = context;
    FOR_EACH (const Panel, panel, expr->kind == EXPR_LOAD ? panels->panels : NULL)
        FOR_EACH (const Hull, hull, panel->hulls) {
            if (!expr_equal(hull->load, expr))
                continue;
            Expr *places[MAX_HULL_RANK];
            for (int dimension = 0; dimension < expr->count; dimension++)
                places[dimension] = narrow(expr_simplify(expr_subtract(
                    sheared_subscript(expr, dimension, panel->shear), panel->origin[dimension])));
            return expr_load(panel->tile, places);
        }
    return expr;
}

Stmt *panels_use(const Panels *panels, Stmt *code)
{
    return stmt_rewrite_exprs(code, use_panel, (void *)panels);
}

int64_t panels_bytes(const Panels *panels)
{
    int64_t bytes = 0;
    FOR_EACH (const Panel, panel, panels->panels) {
        bytes += rows_of(panels, panel->whole) * row_bytes(panels, panel->whole);
        if (panel->written)
            bytes += rows_of(panels, panel->written) * row_bytes(panels, panel->written);
    }
    return bytes;
}
