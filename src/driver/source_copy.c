// Needs JOB_SPLICED; gives a copy in the job's folder that compiles as if it lay beside the
// original.
//
// `#include "x.h"` looks beside the including file first. An -iquote flag would change that search
// for every header, so the copy's own includes are sent through a link to the real folder instead.
// Prefix maps then give __FILE__ and the debugger the user's paths.
#define _GNU_SOURCE
#include "driver/source_copy.h"

#include "driver/system.h"
#include "front/lexer.h"

#include <string.h>
#include <unistd.h>

static const char LINK[] = "../beside/";

// Gives whether some include is computed by a macro, and so could not be redirected.
static bool redirect_includes(const char *text, int length, const char *folder, GString *output)
{
    bool has_computed_include = false;
    int copied = 0;
    FOR_EACH (const Directive, directive, lexer_find_directives(text, length)) {
        Lexer lexer = lexer_over(text, directive->operands, directive->end);
        bool names_header = word_is_among(directive->name, "include import");
        has_computed_include |= names_header && lexer_peek(&lexer).kind == TOKEN_WORD;
        for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
            const char *name =
                arena_printf("%.*s", MAX(token.end - token.begin - 2, 0), token.text + 1);
            if (names_header && token.text[0] == '"' && name[0] != '/' &&
                g_file_test(path_join(folder, name), G_FILE_TEST_IS_REGULAR)) {
                g_string_append_len(output, text + copied, token.begin + 1 - copied);
                g_string_append(output, LINK);
                copied = token.begin + 1;
            }
            names_header = token_is(token, "__has_include") && lexer_accept(&lexer, "(");
        }
    }
    g_string_append_len(output, text + copied, length - copied);
    return has_computed_include;
}

// What the user's own prefix maps make of a folder. `kind` is "debug" or "macro".
static const char *mapped_folder(const CommandLine *line, const char *folder, const char *kind)
{
    const char *result = folder;
    FOR_EACH (const Argument, argument, line->arguments) {
        const char *word = argument->word;
        if (!g_str_has_prefix(word, "-ffile-prefix-map=") &&
            !g_str_has_prefix(word, arena_printf("-f%s-prefix-map=", kind)))
            continue;
        const char *from = strchr(word, '=') + 1;
        const char *to = strrchr(from, '=');
        if (to && strncmp(folder, from, to - from) == 0)
            result = arena_printf("%s%s", to + 1, folder + (to - from));
    }
    return result;
}

static void add_prefix_maps(const Job *job, const char *from, List *command)
{
    static const char *const KINDS[] = {"debug", "macro"};
    for (size_t index = 0; index < G_N_ELEMENTS(KINDS); index++) {
        const char *to = mapped_folder(job->line, path_folder(job->source->word), KINDS[index]);
        // The flag has no way to spell an equals sign in its second half.
        if (!strchr(to, '='))
            list_add(command, arena_printf("-f%s-prefix-map=%s=%s", KINDS[index], from, to));
    }
}

void source_copy_add(const Job *job, List *command)
{
    const char *folder = path_absolute(path_folder(job->source->word));
    const char *copy_folder = job_file(job, "copy/");
    const char *copy = path_join(copy_folder, path_name(job->source->word));
    const char *link = arena_printf("%s%s", copy_folder, LINK);
    size_t length;
    const char *spliced = file_read(job_file(job, JOB_SPLICED), &length);
    GString *text = arena_string();
    bool has_computed_include = redirect_includes(spliced, (int)length, folder, text);
    file_write(copy, text->str, (gssize)text->len);
    if (!file_exists(link) && symlink(folder, job_file(job, "beside")) != 0)
        fail("cannot make a link in %s", job->folder);
    if (has_computed_include) {
        int first_flag = list_count(host_compiler(job_is_cxx(job)));
        g_ptr_array_insert(command, first_flag, arena_printf("-iquote%s", link));
    }
    add_prefix_maps(job, copy_folder, command);
    add_prefix_maps(job, link, command);
    list_add(command, copy);
}
