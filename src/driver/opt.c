// `heddle opt`: reads the naive dialect's arguments, has the translator optimise a file's kernels,
// and copies what it wrote to the output folder.
#include "driver/commands.h"

#include "driver/installation.h"
#include "driver/nvcc.h"
#include "driver/spelling.h"
#include "driver/system.h"
#include "front/lexer.h"

#include <stdio.h>
#include <string.h>

static const char SWITCHES[] = "vectorization iterator raw partition prefetching";
static const char VALUED[] = "merge0 merge1 cuda outtype output temp";

// Once any argument names a pass, only those that are named run.
static const struct {
    const char *optimisation, *arguments;
} PASSES[] = {
    {"gpu-vectorise", "vectorization"}, {"gpu-stage", "iterator merge0 merge1"},
    {"gpu-merge", "merge0 merge1"},     {"gpu-block-order", "partition"},
    {"gpu-prefetch", "prefetching"},
};

typedef struct {
    List *words; // For the command line
    List *named; // Passes
    const char *source, *output, *temporary;
    int merges[2][2]; // -merge0 and -merge1, along x and y
} Request;

static void read_merge(const char *name, const char *value, int factors[2])
{
    char **parts = arena_adopt(g_strsplit(value, ":", 0), (GDestroyNotify)g_strfreev);
    for (int axis = 0; axis < 2; axis++) {
        gint64 factor = 0;
        if (g_strv_length(parts) != 2 ||
            !g_ascii_string_to_signed(parts[axis], 10, -1, 1024, &factor, NULL) || factor == 0)
            fail("-%s takes X:Y, each from 1 to 1024 or -1, and not '%s'", name, value);
        factors[axis] = (int)factor;
    }
}

static void take_value(Request *request, const char *name, const char *value)
{
    if (!value || !*value)
        fail("-%s needs a value, as in -%s=VALUE", name, name);
    if (g_str_has_prefix(name, "merge")) {
        read_merge(name, value, request->merges[name[5] - '0']);
        list_add(request->named, name);
    } else if (g_str_equal(name, "cuda") &&
               word_is_among(value, "cuda1_0 cuda1_1 cuda1_2 cuda1_3")) {
        fprintf(stderr, "heddle: warning: %s is long out of date, so the default card is used\n",
                value);
    } else if (g_str_equal(name, "cuda")) {
        list_add(request->words, arena_printf("--gpu-arch=%s", value));
    } else if (g_str_equal(name, "outtype")) {
        if (!word_is_among(value, "cu cl"))
            fail("-outtype does not know '%s'; the choices are: cu cl", value);
        list_add(request->words, g_str_equal(value, "cl") ? "--target=opencl" : "--target=cuda");
    } else {
        *(g_str_equal(name, "output") ? &request->output : &request->temporary) = value;
    }
}

static void take_word(Request *request, const char *word, ListCursor *rest)
{
    if (word[0] != '-') {
        if (request->source)
            fail("opt takes one file at a time");
        request->source = word;
        return;
    }
    Flag flag = flag_split(word);
    if (word_is_among(flag.bare, SWITCHES))
        list_add(request->named, flag.bare);
    else if (word_is_among(flag.name, VALUED))
        take_value(request, flag.name, flag.value);
    else if (g_str_equal(word, "-o"))
        take_value(request, "output", list_cursor_next(rest));
    else if (word_is_among(word, "-I -D -U"))
        command_add(request->words, word, list_cursor_next(rest), NULL);
    else if (word_is_among(flag.name, "fp remarks disable sizes gpu-arch") ||
             strchr("IDU", word[1]))
        list_add(request->words, word);
    else
        fail("opt does not know '%s'%s", word,
             suggestion(flag.name, arena_printf("%s %s", SWITCHES, VALUED)));
}

// -merge0 gives the threads of a block, and -merge1 the points of a thread.
static void add_choices(Request *request)
{
    for (size_t index = 0; index < G_N_ELEMENTS(PASSES) && list_count(request->named); index++) {
        bool is_named = false;
        FOR_EACH (const char, name, request->named)
            is_named |= word_is_among(name, PASSES[index].arguments);
        if (!is_named)
            list_add(request->words, arena_printf("--disable=%s", PASSES[index].optimisation));
    }
    int threads[2], points[2];
    bool is_given = false;
    for (int axis = 0; axis < 2; axis++) {
        is_given |= request->merges[0][axis] > 0 || request->merges[1][axis] > 0;
        int other = request->merges[0][1 - axis];
        threads[axis] = request->merges[0][axis] > 0 ? request->merges[0][axis]
                                                     : CLAMP(256 / (other > 0 ? other : 16), 1, 16);
        points[axis] = request->merges[1][axis] > 0 ? request->merges[1][axis] : 2;
    }
    if (is_given)
        list_add(request->words,
                 arena_printf("--sizes={ kernel[i] -> tile[%d,%d]; kernel[i] -> block[%d,%d] }",
                              threads[1] * points[1], threads[0] * points[0], threads[1],
                              threads[0]));
}

static void copy_folder(const char *from, const char *to, const char *source)
{
    FOR_EACH (const char, name, folder_list(from))
        if (files_are_same(path_join(to, name), source))
            fail("the result would overwrite %s; choose another -output", source);
    FOR_EACH (const char, name, folder_list(from))
        file_copy(path_join(from, name), path_join(to, name));
}

int run_opt(const List *words)
{
    Request request = {list_of("--target=cuda"), list_new(), .output = "output"};
    ListCursor rest = {words, 0, false};
    for (const char *word; (word = list_cursor_next(&rest));)
        take_word(&request, word, &rest);
    if (!request.source)
        fail("no source file was given");
    file_require(request.source);
    add_choices(&request);
    Lexer lexer = lexer_of(file_text(request.source));
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
        if (token_is(token, "__kernel"))
            list_add_once(request.words, "-DHEDDLE_OPENCL_SOURCE");
    command_add(request.words, "-include",
                path_join(installed_runtime_sources(), "cuda/include/heddle_naive.h"), "-x", "cu",
                request.source, NULL);
    const CommandLine *line = command_line_parse(TASK_OPTIMISE, false, request.words);
    Job *job = job_new(line, list_at(line->inputs, 0));
    int status = nvcc_translate(job);
    if (status != 0)
        return status;
    if (file_exists(job_file(job, JOB_FOREIGN)))
        return nvcc_refuse(job, "so it writes nothing");
    job_print_notes(job);
    copy_folder(job_file(job, JOB_OPTIMISED), request.output, request.source);
    if (request.temporary)
        copy_folder(job_file(job, JOB_STEPS), request.temporary, request.source);
    return 0;
}
