// Needs a region over interleaved pixels whose number of channels is known only at run time; lets
// it be made again for one count. A loop over three channels fills no vector, unless it is known to
// be that short.
//
//     out[(y * w + x) * channels + c]          if (channels == 3) ... out[y][3 * x + c]
#include "normal/draft.h"

enum {
    MOST_CHANNELS = 4
};

typedef struct {
    bool is_ruled_out, is_like_image;
} Evidence;

// The captures and the peeks have the same order in every draft of the same statements.
static Variable *entry_value_at(const Draft *draft, int slot)
{
    if (slot > 0)
        return ((const Capture *)list_at(draft->region->captures, slot - 1))->variable;
    return ((const Peek *)list_at(draft->peeks, -slot - 1))->variable;
}

static int slot_of(const Draft *draft, const Variable *variable)
{
    for (int slot = -list_count(draft->peeks); slot <= list_count(draft->region->captures); slot++)
        if (slot != 0 && entry_value_at(draft, slot) == variable)
            return slot;
    return 0;
}

// The variable that says how far apart the pixels of an array are, or NULL.
static const Variable *pixel_size(const Array *array)
{
    Expr *stride = array->rank - array->table_depth >= 2 ? array->strides[array->rank - 2] : NULL;
    const Expr *name = stride ? expr_without_casts(stride) : NULL;
    return name && name->kind == EXPR_VARIABLE ? name->variable : NULL;
}

// Whether the subscript is the counter of a loop over all channels that stores each one.
static bool walks_channels(const Draft *draft, const Expr *subscript, const Variable *count)
{
    FOR_EACH (Stmt, loop,
              subscript->kind == EXPR_VARIABLE ? stmt_find(draft->body, STMT_FOR) : NULL) {
        if (loop->loop.counter != subscript->variable || !expr_mentions(loop->loop.upper, count))
            continue;
        FOR_EACH (Expr, target, stmt_targets(loop))
            if (expr_mentions(target, subscript->variable))
                return true;
    }
    return false;
}

// Matrices and volumes have such strides too, but neither narrow elements nor windows that spare
// the last subscript.
static void weigh_access(const Draft *draft, const Expr *load, const Variable *count,
                         Evidence *evidence)
{
    const Expr *channel = load->operands[load->count - 1],
               *column = load->operands[load->count - 2];
    bool is_named = channel->kind == EXPR_INTEGER && channel->integer < MOST_CHANNELS;
    bool is_narrow = load->type->size <= 2;
    evidence->is_ruled_out |=
        load->count > 3 || !(is_named || walks_channels(draft, channel, count));
    evidence->is_like_image |=
        load->count == 3 ? is_narrow || (column->count > 0 && !is_named) : is_narrow && is_named;
}

void find_channels(Draft *draft)
{
    if (draft->version || draft->lower_special || draft->region->fallback.text ||
        !options_enable(draft->options, "channel-versions"))
        return;
    List *loads = stmt_find_exprs(draft->body, EXPR_LOAD), *counts = list_new();
    FOR_EACH (const Expr, load, loads)
        if (pixel_size(load->array))
            list_add_once(counts, pixel_size(load->array));
    FOR_EACH (const Variable, count, counts) {
        Evidence evidence = {false, false};
        FOR_EACH (const Expr, load, loads)
            if (pixel_size(load->array) == count)
                weigh_access(draft, load, count, &evidence);
        if (evidence.is_like_image && !evidence.is_ruled_out && !draft->region->channel_slot)
            draft->region->channel_slot = slot_of(draft, count);
    }
}

void fix_channels(Draft *draft)
{
    if (!draft->version)
        return;
    Variable *variable = entry_value_at(draft, draft->version->general->channel_slot);
    Expr *count = expr_integer(variable->type, draft->version->channels);
    draft->body = stmt_simplify(stmt_replace(draft->body, variable, count));
    draft->region->general = draft->version->general;
    draft->region->version_test = expr_binary(OP_EQUAL, expr_variable(variable), count);
    list_add(draft->region->clauses,
             clause_new(draft->region->version_test, "it has another number of channels"));
}
