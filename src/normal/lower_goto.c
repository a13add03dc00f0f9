// Needs statements with a goto to a later one of them; gives the jump as a flag, like a return's.
//
//     for (...) if (c) goto found;         for (...) if (c) { is_found = true; break; }
//     k = -1;                              if (!is_found) k = -1;
//     found:
#include "normal/lower.h"

static int count_gotos(Stmt *stmt, const char *label)
{
    int count = 0;
    FOR_EACH (const Stmt, jump, stmt_find(stmt, STMT_GOTO))
        count += g_str_equal(jump->text, label);
    return count;
}

int find_label(const Frame *frame, const List *statements, int first)
{
    for (int index = first + 1; frame->facts->has_goto && index < list_count(statements); index++) {
        const Stmt *label = list_at(statements, index);
        if (label->kind == STMT_LABEL && count_gotos(list_at(statements, first), label->text) > 0)
            return index;
    }
    return -1;
}

// Inline assembly and computed gotos may lead to any label.
static bool has_other_ways_in(const Frame *frame, Stmt *skipped, const char *label)
{
    FOR_EACH (const Stmt, opaque, stmt_find(frame->function->body, STMT_OPAQUE))
        if (!opaque->opaque.is_inert)
            return true;
    return count_gotos(frame->function->body, label) != count_gotos(skipped, label);
}

Jumps lower_up_to_label(Lowering *lowering, const List *statements, int first, int end)
{
    Frame *frame = lowering->frame, saved = *frame;
    const Stmt *label = list_at(statements, end);
    Stmt *skipped = stmt_block(list_new());
    bool declares_array = false;
    for (int index = first; index < end; index++) {
        const Stmt *stmt = list_at(statements, index);
        list_add(skipped->children, stmt);
        declares_array |= stmt->kind == STMT_DECLARE &&
                          (!type_is_scalar(stmt->declare.variable->type) ||
                           facts_usage(frame->facts, stmt->declare.variable)->is_addressed);
    }
    if (declares_array || has_other_ways_in(frame, skipped, label->text))
        draft_refuse(lowering->draft, "use if, break and continue",
                     "the jumps to '%s' cannot be followed", label->text);
    frame->label = label->text;
    frame->label_depth = frame->loop_depth;
    frame->jumped[JUMP_GOTO] = lower_flag(lowering, arena_printf("is_at_%s", label->text));
    Jumps jumps = lower_sequence(lowering, skipped->children, 1U << JUMP_GOTO);
    frame->label = saved.label;
    frame->label_depth = saved.label_depth;
    frame->jumped[JUMP_GOTO] = saved.jumped[JUMP_GOTO];
    return jumps & ~(1U << JUMP_GOTO);
}
