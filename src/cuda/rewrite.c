// Needs a preprocessed CUDA file; gives plain C++ for the host compiler, with every line in place.
//
//     __global__ void k(int n) { BODY }     void k(int n) { auto body = [=]() mutable { BODY };
//                                                           heddle_cuda_start<0>(body, n); }
//     k<<<grid, block>>>(n);                heddle_cuda_configure(grid, block) ? (void)0 : k(n);
//
// So overloads, templates and pointers to kernels are resolved by the host compiler itself.
#include "cuda/thread.h"

#include "emit/host.h"
#include "front/lexer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Token token;
    Location location;
    const char *before, *instead, *after; // Edits; each may be NULL
} Word;

typedef struct {
    Word *words;
    int count;
    const Unit *unit;
    int kernel_count;
    Foreign *foreign;
} Rewriter;

static Rewriter read_words(const char *text)
{
    GArray *words =
        arena_adopt(g_array_new(true, true, sizeof(Word)), (GDestroyNotify)g_array_unref);
    Lexer lexer = lexer_of(text);
    Location location = {"", 1, 1};
    int counted = 0;
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        for (; counted < token.begin; counted++)
            location.line += text[counted] == '\n';
        if (!token.starts_line || !token_is(token, "#")) {
            Word word = {.token = token, .location = location};
            g_array_append_val(words, word);
            continue;
        }
        int end = token.end + (int)strcspn(text + token.end, "\n");
        Lexer marker = lexer_over(text, token.end, end);
        Token number = lexer_next(&marker), file = lexer_next(&marker);
        if (number.kind == TOKEN_NUMBER && file.kind == TOKEN_QUOTED) {
            const char *escaped = arena_printf("%.*s", file.end - file.begin - 2, file.text + 1);
            location = (Location){arena_adopt(g_strcompress(escaped), g_free),
                                  (int)strtol(number.text, NULL, 10) - 1, 1};
        }
        lexer.position = end;
    }
    return (Rewriter){.words = (Word *)words->data, .count = (int)words->len};
}

static bool is_at(const Rewriter *rewriter, int place, const char *text)
{
    return place >= 0 && place < rewriter->count && token_is(rewriter->words[place].token, text);
}

static bool is_triple_at(const Rewriter *rewriter, int place, const char *text)
{
    return is_at(rewriter, place, text) && is_at(rewriter, place + 1, text) &&
           is_at(rewriter, place + 2, text);
}

static int depth_change(const Rewriter *rewriter, int place)
{
    Token token = rewriter->words[place].token;
    if (token.kind != TOKEN_SYMBOL)
        return 0;
    return strchr("([{", token.text[0]) ? 1 : strchr(")]}", token.text[0]) ? -1 : 0;
}

// The bracket that matches the one at `place`, in a direction of 1 or -1.
static int matching(const Rewriter *rewriter, int place, int direction)
{
    for (int depth = 0; place >= 0 && place < rewriter->count; place += direction) {
        depth += depth_change(rewriter, place);
        if (depth == 0)
            break;
    }
    return CLAMP(place, 0, rewriter->count - 1);
}

// The `{` or `;` that ends the head of a declaration.
static int end_of_head(const Rewriter *rewriter, int place)
{
    while (place < rewriter->count - 1 && !is_at(rewriter, place, "{") &&
           !is_at(rewriter, place, ";"))
        place = (depth_change(rewriter, place) > 0 ? matching(rewriter, place, 1) : place) + 1;
    return MIN(place, rewriter->count - 1);
}

static void refuse(Rewriter *rewriter, int place, const char *what)
{
    if (!rewriter->foreign->what)
        *rewriter->foreign = (Foreign){rewriter->words[place].location, what};
}

static int skip_template_arguments(const Rewriter *rewriter, int place)
{
    for (int depth = 0; place > 0; place--) {
        depth += is_at(rewriter, place, ">") - is_at(rewriter, place, "<");
        if (depth_change(rewriter, place) < 0)
            place = matching(rewriter, place, -1);
        if (depth == 0)
            break;
    }
    return place - 1;
}

// The first word of the kernel's name, or of another expression, that ends at `place`.
static int start_of_callee(const Rewriter *rewriter, int place)
{
    while (is_at(rewriter, place, "]"))
        place = matching(rewriter, place, -1) - 1;
    if (is_at(rewriter, place, ")"))
        return matching(rewriter, place, -1);
    if (is_at(rewriter, place, ">"))
        place = skip_template_arguments(rewriter, place);
    if (is_at(rewriter, place - 1, "."))
        return start_of_callee(rewriter, place - 2);
    if (is_at(rewriter, place - 2, "-") && is_at(rewriter, place - 1, ">"))
        return start_of_callee(rewriter, place - 3);
    if (place < 3 || !is_at(rewriter, place - 1, ":") || !is_at(rewriter, place - 2, ":"))
        return MAX(place, 0);
    Token scope = rewriter->words[place - 3].token;
    bool is_scope = scope.kind == TOKEN_WORD && !word_is_among(token_text(scope), "else do return");
    return is_scope ? start_of_callee(rewriter, place - 3) : place - 2;
}

static void rewrite_launch(Rewriter *rewriter, int opening)
{
    int closing = opening + 3;
    while (closing < rewriter->count &&
           !(is_triple_at(rewriter, closing, ">") && is_at(rewriter, closing + 3, "(")))
        closing =
            (depth_change(rewriter, closing) > 0 ? matching(rewriter, closing, 1) : closing) + 1;
    if (closing >= rewriter->count) {
        refuse(rewriter, opening, "a launch that Heddle cannot read");
        return;
    }
    Word *words = rewriter->words;
    GString *callee = arena_string();
    for (int place = start_of_callee(rewriter, opening - 1); place < opening; place++) {
        bool is_joined = words[place].token.end == words[place + 1].token.begin;
        g_string_append_printf(callee, "%s%s", token_text(words[place].token),
                               is_joined ? "" : " ");
        words[place].instead = "";
    }
    for (int step = 0; step < 3; step++)
        words[opening + step].instead = words[closing + step].instead = "";
    words[opening].instead = " heddle_cuda_configure(";
    words[closing].instead = arena_printf(") ? (void)0 : %s", callee->str);
}

static void refuse_assembly(Rewriter *rewriter, int body)
{
    for (int place = body, end = matching(rewriter, body, 1); place < end; place++)
        if (is_at(rewriter, place, "asm") || is_at(rewriter, place, "__asm__") ||
            is_at(rewriter, place, "__asm"))
            refuse(rewriter, place, "inline PTX");
}

// Each thread has its own copy of an argument, but not of what a reference names.
static const char *reference_captures(const KernelDefinition *definition)
{
    GString *captures = arena_string();
    if (list_count(definition->instances) == 0)
        return "";
    const KernelInstance *first = list_at(definition->instances, 0);
    FOR_EACH (const char, name, definition->parameters)
        FOR_EACH (const Variable, parameter, first->function->parameters)
            if (parameter->declaration->is_reference && g_str_equal(parameter->name, name))
                g_string_append_printf(captures, ", &%s", name);
    return captures->str;
}

static void rewrite_kernel(Rewriter *rewriter, int mark, int body)
{
    int number = rewriter->kernel_count++;
    const KernelDefinition *definition = number < list_count(rewriter->unit->kernels)
                                             ? list_at(rewriter->unit->kernels, number)
                                             : NULL;
    bool is_named = false;
    for (int place = mark; place < body && definition; place++)
        is_named |= is_at(rewriter, place, definition->name);
    if (!is_named) {
        refuse(rewriter, mark, "a kernel that depends on which compiler reads it");
        return;
    }
    GString *start = arena_string();
    g_string_printf(start, "}; heddle_cuda_start<%d>(heddle_body", number);
    FOR_EACH (const char, parameter, definition->parameters)
        g_string_append_printf(start, ", %s", parameter);
    rewriter->words[body].after = arena_printf(" auto heddle_body = [=%s]() mutable -> void {",
                                               reference_captures(definition));
    rewriter->words[matching(rewriter, body, 1)].before = arena_printf("%s); ", start->str);
}

// All the threads of a block run on one of the host's.
static void rewrite_shared(Rewriter *rewriter, int mark)
{
    int first = mark, end = end_of_head(rewriter, mark);
    while (first > 0 && !is_at(rewriter, first - 1, ";") && !is_at(rewriter, first - 1, "{") &&
           !is_at(rewriter, first - 1, "}"))
        first--;
    bool is_extern = false;
    for (int place = first; place < end; place++) {
        is_extern |= is_at(rewriter, place, "extern");
        if (is_at(rewriter, place, "extern") || is_at(rewriter, place, "static"))
            rewriter->words[place].instead = "";
    }
    rewriter->words[mark].instead = "static thread_local";
    for (int place = mark; place < end && is_extern; place++) {
        if (!is_at(rewriter, place + 1, "[") || !is_at(rewriter, place + 2, "]"))
            continue;
        rewriter->words[place].before = "(&";
        rewriter->words[place].after = ")";
        while (place < end && !is_at(rewriter, place, ","))
            place++;
        rewriter->words[place].before = " = HeddleDynamicShared()";
    }
}

static void rewrite_word(Rewriter *rewriter, int place)
{
    Word *word = &rewriter->words[place];
    bool is_kernel = token_is(word->token, "__global__");
    if (is_kernel || token_is(word->token, "__device__")) {
        int body = end_of_head(rewriter, place);
        word->instead = "";
        if (is_at(rewriter, body, "{"))
            refuse_assembly(rewriter, body);
        if (is_at(rewriter, body, "{") && is_kernel)
            rewrite_kernel(rewriter, place, body);
    } else if (token_is(word->token, "__shared__")) {
        rewrite_shared(rewriter, place);
    } else if (token_is(word->token, "__noinline__")) {
        if (!is_at(rewriter, place - 1, "(") && !is_at(rewriter, place - 1, ",") &&
            !is_at(rewriter, place - 1, ":"))
            word->instead = "";
    } else if (is_triple_at(rewriter, place, "<") && !is_at(rewriter, place - 1, "operator")) {
        rewrite_launch(rewriter, place);
    }
}

// The word that ends the statement or opens the block before a line, or NULL.
static Word *word_before_line(const Rewriter *rewriter, Location line)
{
    for (int place = 0; place + 1 < rewriter->count; place++) {
        Location next = rewriter->words[place + 1].location;
        if (next.line == line.line && strcmp(next.file, line.file) == 0)
            return is_at(rewriter, place, ";") || is_at(rewriter, place, "{") ||
                           is_at(rewriter, place, "}")
                       ? &rewriter->words[place]
                       : NULL;
    }
    return NULL;
}

static void mark_lending(const Rewriter *rewriter, const LendingRun *run)
{
    Word *first = word_before_line(rewriter, run->begin),
         *last = word_before_line(rewriter, run->end);
    if (!first || !last || first >= last)
        return;
    first->after =
        arena_printf("%s heddle_cuda_begin_lending();", first->after ? first->after : "");
    last->after = arena_printf("%s heddle_cuda_end_lending();", last->after ? last->after : "");
}

// Gives the function's name.
static const char *print_form(GString *output, const Module *module, const Program *program,
                              const int *block)
{
    if (!program)
        return "0";
    g_string_append_printf(output,
                           "static int heddle_form_%s(const void *const *arguments, "
                           "const HeddleCudaShape *shape)\n{\n",
                           program->name);
    for (int axis = 0; axis < 3 && block; axis++) {
        g_string_append_printf(output,
                               "    if ((unsigned long)shape->grid[%d] * shape->block[%d] > %d",
                               axis, axis, G_MAXINT32 - 1);
        if (block[axis])
            g_string_append_printf(output, " || shape->block[%d] != %d", axis, block[axis]);
        g_string_append(output, ")\n        return 0;\n");
    }
    g_string_append_printf(output, "    return %s(", host_entry_name(module, program));
    const char *separator = "";
    FOR_EACH (const Capture, capture, program->region->captures) {
        g_string_append_printf(output, "%s\n        %s", separator, capture->text);
        separator = ",";
    }
    g_string_append(output, ");\n}\n");
    return arena_printf("heddle_form_%s", program->name);
}

static const char *table_entry(int number, const KernelDefinition *definition, const char *symbol,
                               const char *rest)
{
    const char *place = arena_printf("%s:%d", definition->location.file, definition->location.line);
    return arena_printf("        {%d, %s, %s, %s, %s},\n", number,
                        symbol ? host_string(symbol) : "0", host_string(definition->name),
                        host_string(place), rest);
}

// A constant that is folded may have no address, so only those that a form takes are named.
static void print_symbols(GString *output, const CudaKernel *kernel)
{
    const Program *form = kernel->written ? kernel->written : kernel->raised;
    FOR_EACH (const Variable, variable, form ? outer_variables(kernel->instance->function) : NULL) {
        const char *name = variable->declaration->spelling;
        if (variable->declaration->is_device_only && variable->type->size > 0 &&
            capture_of_global(form->region, variable))
            g_string_append_printf(
                output, "    heddle_cuda_add_symbol(__builtin_addressof(%s), sizeof %s);\n", name,
                name);
    }
}

static void print_table(GString *output, const Unit *unit, const Module *module,
                        const List *kernels)
{
    GString *entries = arena_string(), *symbols = arena_string();
    g_string_append_printf(output, "\n# 1 \"<heddle>\" 3\n__asm__(\".ident \\\"%s\\\"\");\n%s\n",
                           CUDA_OBJECT_MARK, emit_glue_declarations(module));
    for (int number = 0; number < list_count(unit->kernels); number++) {
        const KernelDefinition *definition = list_at(unit->kernels, number);
        bool needs_lockstep = false;
        FOR_EACH (const CudaKernel, kernel, kernels) {
            if (kernel->definition != definition)
                continue;
            needs_lockstep |= kernel->needs_lockstep;
            print_symbols(symbols, kernel);
            const char *raised = print_form(output, module, kernel->raised, kernel->block);
            const char *written = print_form(output, module, kernel->written, NULL);
            const char *rest =
                arena_printf("%s, %s, %d, %d, %d, %d", raised, written, (int)kernel->shared_bytes,
                             kernel->prints, kernel->needs_lockstep, kernel->prefers_written);
            g_string_append(entries,
                            table_entry(number, definition, kernel->instance->symbol, rest));
        }
        if (definition->is_template)
            g_string_append(entries, table_entry(number, definition, NULL,
                                                 arena_printf("0, 0, 0, 0, %d", needs_lockstep)));
    }
    g_string_append_printf(output,
                           "static const HeddleCudaKernel *heddle_cuda_kernels()\n{\n"
                           "    static const HeddleCudaKernel kernels[] = {\n%s        {-1}};\n"
                           "%s    return kernels;\n}\n",
                           entries->str, symbols->str);
}

const char *cuda_rewrite(const char *text, const Unit *unit, const Module *module,
                         const List *kernels, Foreign *foreign)
{
    Rewriter rewriter = read_words(text);
    rewriter.unit = unit;
    rewriter.foreign = foreign;
    for (int place = 0; place < rewriter.count; place++)
        rewrite_word(&rewriter, place);
    if (foreign->what)
        return NULL;
    FOR_EACH (const LendingRun, run,
              options_enable(module->options, "cuda-lend") ? unit->lending_runs : NULL)
        mark_lending(&rewriter, run);
    GString *output = arena_string();
    int copied = 0;
    for (const Word *word = rewriter.words; word < rewriter.words + rewriter.count; word++) {
        if (!word->before && !word->instead && !word->after)
            continue;
        g_string_append_len(output, text + copied, word->token.begin - copied);
        g_string_append_printf(output, "%s%s%s", word->before ? word->before : "",
                               word->instead ? word->instead : token_text(word->token),
                               word->after ? word->after : "");
        copied = word->token.end;
    }
    g_string_append(output, text + copied);
    print_table(output, unit, module, kernels);
    return output->str;
}
