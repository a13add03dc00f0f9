// Needs the main file and its programs; gives the file with the glue put around each region.
//
// Glue has no line breaks. Only before a pragma must it take a line of its own, and a #line
// directive then puts the numbering right.
#include "driver/translation.h"

#include "front/lexer.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    int length;
    GString *output;
    int copied; // Bytes of the text
    int line;   // That of text[copied], as the compiler counts it
    ListCursor directives;
} Copier;

static void copy_plainly(Copier *copier, int end)
{
    for (int at = copier->copied; at < end; at++)
        copier->line +=
            copier->text[at] == '\n' || (copier->text[at] == '\r' && copier->text[at + 1] != '\n');
    g_string_append_len(copier->output, copier->text + copier->copied, end - copier->copied);
    copier->copied = end;
}

static void copy_up_to(Copier *copier, int end)
{
    ListCursor ahead = copier->directives;
    for (const Directive *next; (next = list_cursor_next(&ahead)) && next->end <= end;) {
        copier->directives = ahead;
        if (!g_str_equal(next->name, "line"))
            continue;
        copy_plainly(copier, next->end);
        copier->line = (int)strtol(copier->text + next->operands, NULL, 10) - 1;
    }
    copy_plainly(copier, end);
}

// Outer ones first.
static int compare_insertions(const void *left, const void *right)
{
    const Insertion *first = *(Insertion *const *)left;
    const Insertion *second = *(Insertion *const *)right;
    if (first->begin != second->begin)
        return first->begin - second->begin;
    return first->end != second->end ? second->end - first->end
                                     : (int)(first->layer - second->layer);
}

static void insert(Copier *copier, int offset, const char *text)
{
    copy_up_to(copier, MAX(offset, copier->copied));
    g_string_append(copier->output, text);
    Token next = lexer_peek(&(Lexer){copier->text, copier->copied, copier->length});
    bool shares_line = !next.starts_line || copier->copied == 0;
    if (*text && shares_line && token_is(next, "#"))
        g_string_append_printf(copier->output, "\n#line %d\n", copier->line);
}

// Writes the insertions from `next` on that begin before `end`, and gives the one after them.
static int insert_nested(Copier *copier, const List *insertions, int next, int end)
{
    while (next < list_count(insertions)) {
        const Insertion *insertion = list_at(insertions, next);
        if (insertion->begin >= end)
            break;
        insert(copier, insertion->begin, insertion->before);
        next = insert_nested(copier, insertions, next + 1, insertion->end);
        insert(copier, insertion->end, insertion->after);
    }
    return next;
}

static const char *quoted_path(const char *path)
{
    char kept[129] = {0};
    for (int index = 0; index < 128; index++)
        kept[index] = (char)(128 + index);
    return arena_adopt(g_strescape(path, kept), g_free);
}

static void add_glue(const Module *module, const Program *program, List *insertions)
{
    insertions_wrap(insertions, program->region->begin, program->region->end, LAYER_REGION,
                    arena_printf("%s ", emit_glue_before(module, program)),
                    arena_printf(" %s", emit_glue_after(module, program)));
    List *sources = list_new();
    FOR_EACH (const Stmt, stmt, program->region->kept)
        list_add_once(sources, stmt->source);
    FOR_EACH (const Source, source, sources)
        insertions_wrap(insertions, source->whole_begin, source->whole_end, LAYER_KEPT,
                        arena_printf("%s ", emit_glue_pause()),
                        arena_printf(" %s", emit_glue_resume(program)));
}

GString *splice(const Translation *translation)
{
    const Module *module = &translation->module;
    const Unit *unit = translation->unit;
    List *insertions = list_copy(translation->insertions);
    FOR_EACH (const Program, program, module->programs)
        if (!program->region->general)
            add_glue(module, program, insertions);
    g_ptr_array_sort(insertions, compare_insertions);

    Copier copier = {unit->text,
                     (int)unit->length,
                     arena_string(),
                     0,
                     1,
                     {lexer_find_directives(unit->text, (int)unit->length), 0, false}};
    copier.copied = g_str_has_prefix(unit->text, "\xEF\xBB\xBF") ? 3 : 0;
    g_string_append_printf(copier.output, "%s\n#line 1 \"%s\"\n", emit_glue_declarations(module),
                           quoted_path(unit->path));
    insert_nested(&copier, insertions, 0, copier.length);
    copy_up_to(&copier, (int)unit->length);
    return copier.output;
}
