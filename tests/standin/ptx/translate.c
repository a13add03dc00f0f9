// Needs a kernel's tokens; gives its instructions, with every name resolved to a register or an
// address and every call replaced by the callee's body.
#include "ptx/reader.h"

#include <string.h>

enum {
    MOST_CALL_DEPTH = 16,
    // Keeps an overrun of one shared array out of the next, and leaves banks as they were.
    SHARED_GAP = 128,
    // Every static array lies below this, whenever it is declared.
    DYNAMIC_SHARED_START = 56 << 10,
};

// The names within one pair of braces.
typedef struct Scope {
    const struct Scope *outer;
    GHashTable *names;    // Operand
    GHashTable *families; // The "%r" of `%r<9>`; each member gets a register when first used
    GHashTable *labels;   // The instruction's index, plus one
} Scope;

typedef struct {
    int instruction;
    const char *label;
    Cursor place;
} Branch;

typedef struct {
    const PtxModule *module;
    Kernel *kernel;
    Cursor cursor;
    Scope *outermost;
    GArray *branches; // Those whose label has not been met yet
    size_t shared_end;
    int call_depth;
} Translation;

// Where `ret` branches to.
static const char RETURN_LABEL[] = "end of function";

static void read_block(Translation *translation, const Scope *outer);

static Scope scope_open(const Scope *outer)
{
    return (Scope){outer, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
                   g_hash_table_new(g_str_hash, g_str_equal),
                   g_hash_table_new(g_str_hash, g_str_equal)};
}

// Resolves the branches from `first_branch` on that go to the scope's labels.
static void scope_close(Translation *translation, Scope *scope, guint first_branch)
{
    for (guint i = translation->branches->len; i-- > first_branch;) {
        Branch branch = g_array_index(translation->branches, Branch, i);
        int place = GPOINTER_TO_INT(g_hash_table_lookup(scope->labels, branch.label));
        if (!place)
            continue;
        g_array_index(translation->kernel->instructions, Instruction, branch.instruction).target =
            place - 1;
        g_array_remove_index_fast(translation->branches, i);
    }
    g_hash_table_unref(scope->names);
    g_hash_table_unref(scope->families);
    g_hash_table_unref(scope->labels);
}

static Operand define(const Scope *scope, const char *name, Operand value)
{
    g_hash_table_insert(scope->names, (char *)name, g_memdup2(&value, sizeof value));
    return value;
}

static void define_label(const Translation *translation, const Scope *scope, const char *label)
{
    g_hash_table_insert(scope->labels, (char *)label,
                        GINT_TO_POINTER(translation->kernel->instructions->len + 1));
}

static Operand new_register(Translation *translation)
{
    return (Operand){.slot = translation->kernel->slot_count++};
}

// Puts a declaration after `end` and returns where it starts.
static size_t lay_out(size_t *end, const Declaration *declaration)
{
    size_t alignment = declaration->alignment;
    size_t start = (*end + alignment - 1) / alignment * alignment;
    *end = start + declaration->size;
    return start;
}

static Operand lay_out_shared(Translation *translation, const Declaration *array)
{
    if (!array->size)
        return (Operand){.constant = DYNAMIC_SHARED_START};
    translation->shared_end += SHARED_GAP;
    Span span = {lay_out(&translation->shared_end, array), array->size};
    g_array_append_val(translation->kernel->shared_arrays, span);
    translation->kernel->shared_bytes += array->size;
    return (Operand){.constant = span.offset};
}

static Operand resolve(Translation *translation, const Scope *scope, const char *name)
{
    size_t length = strlen(name);
    while (length && g_ascii_isdigit(name[length - 1]))
        length--;
    g_autofree char *family = g_strndup(name, length);
    for (; scope; scope = scope->outer) {
        const Operand *known = g_hash_table_lookup(scope->names, name);
        if (known)
            return *known;
        if (g_hash_table_contains(scope->families, family))
            return define(scope, name, new_register(translation));
    }
    const Span *variable = ptx_variable(translation->module, name);
    if (variable)
        return (Operand){.constant = variable->offset};
    const Declaration *array = g_hash_table_lookup(translation->module->shared_arrays, name);
    if (!array)
        cursor_fail(&translation->cursor, "does not know", name);
    return define(translation->outermost, name, lay_out_shared(translation, array));
}

static Operand read_value(Translation *translation, const Scope *scope)
{
    Cursor *cursor = &translation->cursor;
    if (cursor_is_at(cursor, "-") || g_ascii_isdigit(cursor->next->text[0]))
        return (Operand){.constant = cursor_number(cursor)};
    bool is_negated = cursor_accept(cursor, "!");
    Operand value = resolve(translation, scope, cursor_take(cursor));
    value.is_negated = is_negated;
    while (cursor_accept(cursor, "+"))
        value.constant += cursor_number(cursor);
    return value;
}

// One operand as written: a value, an address in brackets, a list in braces, or `a|b`.
static void read_operand(Translation *translation, const Scope *scope, GArray *operands)
{
    Cursor *cursor = &translation->cursor;
    const char *closing = cursor_accept(cursor, "{")   ? "}"
                          : cursor_accept(cursor, "[") ? "]"
                          : cursor_accept(cursor, "(") ? ")"
                                                       : NULL;
    if (closing && cursor_accept(cursor, closing))
        return;
    do {
        Operand value = read_value(translation, scope);
        g_array_append_val(operands, value);
    } while (cursor_accept(cursor, closing ? "," : "|"));
    if (closing)
        cursor_expect(cursor, closing);
}

static void bind(const Translation *translation, const Scope *scope, const GArray *declarations,
                 GArray *values)
{
    if (declarations->len != values->len)
        cursor_fail(&translation->cursor, "wrong number of arguments before",
                    translation->cursor.next->text);
    for (guint i = 0; i < values->len; i++)
        define(scope, g_array_index(declarations, Declaration, i).name,
               g_array_index(values, Operand, i));
}

// The scope holds the function's parameters, and is closed.
static void read_body(Translation *translation, const Function *function, Scope *scope)
{
    Cursor after = translation->cursor;
    guint first_branch = translation->branches->len;
    translation->cursor = function->body;
    read_block(translation, scope);
    define_label(translation, scope, RETURN_LABEL);
    scope_close(translation, scope, first_branch);
    translation->cursor = after;
}

static void read_call(Translation *translation, const Scope *scope)
{
    Cursor *cursor = &translation->cursor;
    g_autoptr(GArray) results = g_array_new(false, false, sizeof(Operand));
    g_autoptr(GArray) arguments = g_array_new(false, false, sizeof(Operand));
    if (cursor_is_at(cursor, "(")) {
        read_operand(translation, scope, results);
        cursor_expect(cursor, ",");
    }
    const char *name = cursor_take(cursor);
    const Function *callee = g_hash_table_lookup(translation->module->functions, name);
    if (g_str_equal(name, "vprintf")) { // What kernels print is dropped.
        while (!cursor_accept(cursor, ";"))
            cursor_take(cursor);
        return;
    }
    if (!callee || ++translation->call_depth > MOST_CALL_DEPTH)
        cursor_fail(cursor, "cannot call", name);
    if (cursor_accept(cursor, ","))
        read_operand(translation, scope, arguments);
    cursor_expect(cursor, ";");
    Scope inner = scope_open(translation->outermost);
    bind(translation, &inner, callee->results, results);
    bind(translation, &inner, callee->parameters, arguments);
    read_body(translation, callee, &inner);
    translation->call_depth--;
}

static void read_operands(Translation *translation, const Scope *scope, Instruction *instruction)
{
    GArray *operands = g_array_new(false, false, sizeof(Operand));
    while (!cursor_accept(&translation->cursor, ";")) {
        read_operand(translation, scope, operands);
        if (!instruction->destination_count)
            instruction->destination_count = (int)operands->len;
        cursor_accept(&translation->cursor, ",");
    }
    instruction->count = (int)operands->len;
    instruction->operands = (Operand *)g_array_free(operands, false);
}

static void read_instruction(Translation *translation, const Scope *scope)
{
    Cursor *cursor = &translation->cursor;
    GArray *instructions = translation->kernel->instructions;
    Instruction instruction = {.guard = {.constant = 1}, .line = cursor->next->line};
    bool is_guarded = cursor_accept(cursor, "@");
    if (is_guarded)
        instruction.guard = read_value(translation, scope);
    const char *name = cursor_take(cursor);
    if (g_str_has_prefix(name, "call") && !is_guarded) {
        read_call(translation, scope);
        return;
    }
    bool is_return = g_str_has_prefix(name, "ret");
    if (!instruction_decode(&instruction, is_return ? "bra" : name))
        cursor_fail(cursor, "cannot run", name);
    if (instruction.opcode == OP_BRA) {
        const char *label = is_return ? RETURN_LABEL : cursor_take(cursor);
        Branch branch = {(int)instructions->len, label, *cursor};
        g_array_append_val(translation->branches, branch);
    }
    read_operands(translation, scope, &instruction);
    g_array_append_val(instructions, instruction);
}

static void read_registers(Translation *translation, const Scope *scope)
{
    Cursor *cursor = &translation->cursor;
    while (cursor->next->text[0] == '.')
        cursor_take(cursor);
    do {
        const char *name = cursor_take(cursor);
        if (cursor_accept(cursor, "<")) {
            g_hash_table_add(scope->families, (char *)name);
            cursor_skip_past(cursor, ">");
        } else {
            define(scope, name, new_register(translation));
        }
    } while (cursor_accept(cursor, ","));
}

static void read_directive(Translation *translation, const Scope *scope)
{
    Cursor *cursor = &translation->cursor;
    if (cursor_skip_line_directive(cursor))
        return;
    if (g_str_has_prefix(cursor->next->text, ".reg")) {
        read_registers(translation, scope);
    } else if (cursor_is_at(cursor, ".shared")) {
        Declaration array = declaration_read(cursor);
        define(scope, array.name, lay_out_shared(translation, &array));
    } else if (cursor_is_at(cursor, ".local") || cursor_is_at(cursor, ".param")) {
        Declaration local = declaration_read(cursor);
        size_t offset = lay_out(&translation->kernel->local_bytes, &local);
        define(scope, local.name, (Operand){.constant = LOCAL_WINDOW + offset});
    } else {
        cursor_expect(cursor, ".pragma");
        cursor_take(cursor);
    }
    cursor_expect(cursor, ";");
}

// From after an opening brace to after its closing one.
static void read_block(Translation *translation, const Scope *outer)
{
    Cursor *cursor = &translation->cursor;
    Scope scope = scope_open(outer);
    guint first_branch = translation->branches->len;
    while (!cursor_accept(cursor, "}")) {
        if (cursor_accept(cursor, "{")) {
            read_block(translation, &scope);
        } else if (cursor->next->text[0] == '.') {
            read_directive(translation, &scope);
        } else if (strcmp(cursor->next[1].text, ":") == 0) {
            define_label(translation, &scope, cursor_take(cursor));
            cursor_take(cursor);
        } else {
            read_instruction(translation, &scope);
        }
    }
    scope_close(translation, &scope, first_branch);
}

static void define_special_registers(const Scope *scope)
{
    static const char *const NAMES[SLOT_FIRST_FREE] = {
        [SLOT_DISCARD] = "_",
        [SLOT_LANE] = "%laneid",
        "%warpid",
        "%tid.x",
        "%tid.y",
        "%tid.z",
        "%ntid.x",
        "%ntid.y",
        "%ntid.z",
        "%ctaid.x",
        "%ctaid.y",
        "%ctaid.z",
        "%nctaid.x",
        "%nctaid.y",
        "%nctaid.z",
    };
    for (int slot = 0; slot < SLOT_FIRST_FREE; slot++)
        if (NAMES[slot])
            define(scope, NAMES[slot], (Operand){.slot = slot});
    define(scope, "WARP_SZ", (Operand){.constant = 32});
}

Kernel *kernel_translate(const PtxModule *module, const char *name, const Function *entry)
{
    Kernel *kernel = g_new(Kernel, 1);
    *kernel = (Kernel){
        .name = name,
        .instructions = g_array_new(false, false, sizeof(Instruction)),
        .parameters = g_array_new(false, false, sizeof(Span)),
        .shared_arrays = g_array_new(false, false, sizeof(Span)),
        .slot_count = SLOT_FIRST_FREE,
        .dynamic_shared_start = DYNAMIC_SHARED_START,
        .most_threads = entry->most_threads,
    };
    Scope scope = scope_open(NULL);
    define_special_registers(&scope);
    for (guint i = 0; i < entry->parameters->len; i++) {
        const Declaration *parameter = &g_array_index(entry->parameters, Declaration, i);
        Span span = {lay_out(&kernel->parameter_bytes, parameter), parameter->size};
        g_array_append_val(kernel->parameters, span);
        define(&scope, parameter->name, (Operand){.constant = PARAMETER_WINDOW + span.offset});
    }
    g_autoptr(GArray) branches = g_array_new(false, false, sizeof(Branch));
    Translation translation = {module, kernel, entry->body, &scope, branches, 0, 0};
    read_body(&translation, entry, &scope);
    if (branches->len) {
        const Branch *lost = &g_array_index(branches, Branch, 0);
        cursor_fail(&lost->place, "does not know the label", lost->label);
    }
    Instruction last = {.guard = {.constant = 1}};
    instruction_decode(&last, "exit");
    g_array_append_val(kernel->instructions, last);
    kernel_mark_indirect(kernel);
    return kernel;
}
