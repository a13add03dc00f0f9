// Needs a thread's code; gives the memory that each of its pointers may point into, and which of
// that memory it reads and writes.
#include "cuda/written.h"

static Root *add_root(Memory *memory, Variable *address, Space space, int64_t bytes)
{
    Root *root = ARENA_NEW(Root);
    *root = (Root){.address = address, .space = space, .bytes = bytes, .held = list_new()};
    list_add(memory->roots, root);
    g_hash_table_insert(memory->reached, address, list_of(root));
    return root;
}

Expr *memory_add(Memory *memory, const char *name, Space space, int64_t bytes)
{
    Root *root = add_root(memory, variable_new(name, type_pointer(type_void)), space, bytes);
    root->is_read = root->is_written = true;
    return expr_variable(root->address);
}

List *memory_roots(const Memory *memory, const Expr *pointer)
{
    if (pointer->kind == EXPR_VARIABLE)
        return list_copy(g_hash_table_lookup(memory->reached, pointer->variable));
    List *roots = list_new();
    for (int index = 0; index < pointer->count; index++)
        if (pointer->operands[index]->type->kind == TYPE_POINTER)
            FOR_EACH (const Root, root, memory_roots(memory, pointer->operands[index]))
                FOR_EACH (const Root, reached,
                          pointer->kind == EXPR_DEREFERENCE ? root->held : list_of(root))
                    list_add_once(roots, reached);
    return roots;
}

Space memory_space(const Memory *memory, const Expr *pointer)
{
    const List *roots = memory_roots(memory, pointer);
    Space space = list_count(roots) > 0 ? ((const Root *)list_at(roots, 0))->space : SPACE_GLOBAL;
    FOR_EACH (const Root, root, roots)
        if (root->space != space)
            draft_refuse(memory->code->draft, "use one pointer for each kind of memory",
                         "a pointer may lead to '%s' or to another kind of memory",
                         root->address->name);
    return space;
}

static void find_roots(Memory *memory)
{
    const ThreadCode *code = memory->code;
    FOR_EACH (const Capture, pointer, code->pointers)
        add_root(memory, pointer->variable, SPACE_GLOBAL, -1);
    FOR_EACH (const SharedObject, shared, code->shared)
        add_root(memory, shared->address, SPACE_SHARED, shared->bytes);
    FOR_EACH (Expr, use, stmt_find_exprs(code->draft->body, EXPR_VARIABLE)) {
        const Object *object = draft_object(code->draft, use);
        if (!object || g_hash_table_contains(memory->reached, use->variable))
            continue;
        if (object->type->size < 0)
            draft_refuse(code->draft, NULL, "the size of '%s' is not a constant", object->name);
        add_root(memory, use->variable, object->is_captured ? SPACE_GLOBAL : SPACE_PRIVATE,
                 object->type->size);
    }
}

static bool add_roots(List *roots, const List *more)
{
    int known = list_count(roots);
    FOR_EACH (const Root, root, more)
        list_add_once(roots, root);
    return list_count(roots) > known;
}

static bool spread_roots(Memory *memory, const List *assignments)
{
    bool has_spread = false;
    FOR_EACH (const Stmt, assignment, assignments) {
        const Expr *target = assignment->assign.target;
        if (target->type->kind != TYPE_POINTER)
            continue;
        const List *reached = memory_roots(memory, assignment->assign.value);
        if (target->kind == EXPR_VARIABLE) {
            List *roots = memory_roots(memory, target);
            has_spread |= add_roots(roots, reached);
            g_hash_table_insert(memory->reached, target->variable, roots);
        } else {
            FOR_EACH (const Root, holder, memory_roots(memory, target->operands[0]))
                has_spread |= add_roots(holder->held, reached);
        }
    }
    return has_spread;
}

static void note_access(const Memory *memory, const Expr *pointer, bool reads, bool writes)
{
    FOR_EACH (Root, root, memory_roots(memory, pointer)) {
        root->is_read |= reads;
        root->is_written |= writes;
    }
}

// Whether a pointer in memory is one that the kernel itself put there, as a pointer.
static bool is_followed(const Memory *memory, const Expr *access)
{
    return memory_space(memory, access->operands[0]) != SPACE_GLOBAL &&
           list_count(memory_roots(memory, access)) > 0;
}

Memory memory_of(ThreadCode *code)
{
    Memory memory = {code, list_new(), table_new()};
    Stmt *body = code->draft->body;
    const List *assignments = stmt_find(body, STMT_ASSIGN);
    find_roots(&memory);
    while (spread_roots(&memory, assignments))
        ;
    List *targets = list_new();
    FOR_EACH (const Stmt, assignment, assignments) {
        const Expr *primitive = stmt_primitive(assignment);
        if (expr_is_atomic(primitive))
            note_access(&memory, primitive->operands[0], true, true);
        if (!stmt_variable_set(assignment))
            note_access(&memory, assignment->assign.target->operands[0], false, true);
        list_add(targets, assignment->assign.target);
    }
    FOR_EACH (const Expr, access, stmt_find_exprs(body, EXPR_DEREFERENCE)) {
        if (access->type->kind == TYPE_POINTER && !is_followed(&memory, access))
            draft_refuse(code->draft, "pass each pointer as an argument",
                         "it keeps pointers in memory");
        note_access(&memory, access->operands[0], !g_ptr_array_remove(targets, (void *)access),
                    false);
    }
    return memory;
}
