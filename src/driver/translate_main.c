// heddle-translate FOLDER TASK cc|c++ INPUT: the part of `heddle` that analyses one source file.
// See job.h.
#include "driver/system.h"
#include "driver/translation.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static void lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = MIN(limit.rlim_cur, most);
    setrlimit(resource, &limit);
}

// Processor time is counted, so a busy machine builds the same program as an idle one.
static void limit_resources(const Job *job)
{
    enum {
        BASE_SECONDS = 60,
        BYTES_PER_SECOND = 500,
        EXPLORING_FACTOR = 10
    };
    rlim_t seconds = BASE_SECONDS + strlen(file_text(job->source->word)) / BYTES_PER_SECOND;
    lower_limit(RLIMIT_CPU, seconds * (job->line->options.explores ? EXPLORING_FACTOR : 1));
    lower_limit(RLIMIT_CORE, 0);
#ifndef __SANITIZE_ADDRESS__
    lower_limit(RLIMIT_DATA, (rlim_t)8 << 30);
#endif
}

static List *read_words(const char *path)
{
    size_t length;
    const char *text = file_read(path, &length);
    if (!text)
        fail("cannot read %s", path);
    List *words = list_new();
    for (size_t at = 0; at < length; at += strlen(text + at) + 1)
        list_add(words, text + at);
    return words;
}

// GLib also reports a failed assertion on standard output, which may be the user's.
static void discard(const char *text)
{
    (void)text;
}

int main(int count, char **arguments)
{
    if (count != 5)
        fail("this program is run by `heddle`, and not by hand");
    Job job = {.folder = arguments[1]};
    job.line =
        command_line_parse((Task)strtol(arguments[2], NULL, 10), g_str_equal(arguments[3], "c++"),
                           read_words(job_file(&job, JOB_WORDS)));
    job.source = list_at(job.line->inputs, (int)strtol(arguments[4], NULL, 10));
    job.host = host_view_read(arena_printf("%s", file_text(job_file(&job, JOB_PREPROCESSED))));
    limit_resources(&job);
    g_set_print_handler(discard);
    g_setenv("LIBCLANG_DISABLE_CRASH_RECOVERY", "1", true);
    translate(&job);
    return 0;
}
