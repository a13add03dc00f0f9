// Finds the host's compiler, and reads and writes response files as it does.
#include "driver/host_compiler.h"

#include "driver/system.h"

#include <string.h>
#include <unistd.h>

enum {
    MOST_RESPONSE_DEPTH = 32,
    MOST_COMMAND_BYTES = 100000
};

// Splits as gcc does, which unlike a shell knows no comments and escapes inside single quotes too.
static List *split_response_file(const char *text)
{
    List *words = list_new();
    text += g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    while (*(text += strspn(text, " \t\r\n\f\v"))) {
        GString *word = arena_string();
        for (char quote = '\0'; *text && (quote || !g_ascii_isspace(*text)); text++) {
            if (*text == '\\' && text[1])
                g_string_append_c(word, *++text);
            else if (quote ? *text == quote : *text == '"' || *text == '\'')
                quote = quote ? '\0' : *text;
            else
                g_string_append_c(word, *text);
        }
        list_add(words, word->str);
    }
    return words;
}

static void expand_words(const List *words, List *expanded, int depth)
{
    FOR_EACH (const char, word, words) {
        const char *text = word[0] == '@' ? file_read(word + 1, NULL) : NULL;
        if (text && depth == MOST_RESPONSE_DEPTH)
            fail("the response file %s includes itself", word + 1);
        if (text)
            expand_words(split_response_file(text), expanded, depth + 1);
        else
            list_add(expanded, word);
    }
}

List *response_files_expanded(const List *words)
{
    List *expanded = list_new();
    expand_words(words, expanded, 0);
    return expanded;
}

List *host_command_shortened(List *command)
{
    GString *text = arena_string();
    int first = 1;
    while (first < list_count(command) && *(const char *)list_at(command, first) != '-' &&
           program_on_path(list_at(command, first)))
        first++;
    for (int index = first; index < list_count(command); index++) {
        g_string_append_c(text, '"');
        for (const char *at = list_at(command, index); *at; at++)
            g_string_append_len(g_string_append(text, strchr("\"\\", *at) ? "\\" : ""), at, 1);
        g_string_append(text, "\"\n");
    }
    if (text->len < MOST_COMMAND_BYTES)
        return command;
    const char *path =
        arena_printf("%s/arguments-%d-%u", work_folder(), getpid(), g_str_hash(text->str));
    file_write(path, text->str, -1);
    List *shortened = list_copy(command);
    g_ptr_array_set_size(shortened, first);
    list_add(shortened, arena_printf("@%s", path));
    return shortened;
}

int host_run(List *command, const char *errors)
{
    return command_run(host_command_shortened(command), errors);
}

List *host_compiler(bool is_cxx)
{
    const char *variable = is_cxx ? "HEDDLE_CXX" : "HEDDLE_CC";
    const char *text = g_getenv(variable);
    List *words = text && file_exists(text) ? list_of(text) : split_response_file(text ? text : "");
    if (!list_count(words))
        list_add(words, is_cxx ? "c++" : "cc");
    const char *program = program_on_path(list_at(words, 0));
    if (program && files_are_same(program, "/proc/self/exe"))
        fail("the host compiler '%s' is Heddle itself; set %s to a real one", program, variable);
    return words;
}
