// Child processes, and how this one ends: by an error or a signal, with its work folder removed.
#define _GNU_SOURCE
#include "driver/system.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_CHILDREN = 16
};

// What must be cleared away if this process is told to stop.
static struct {
    const char *folder;
    pid_t folder_owner;
    volatile pid_t children[MOST_CHILDREN];
    volatile sig_atomic_t signal_number;
} running;

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_adopt(g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    fprintf(stderr, "heddle: error: %s\n", text);
    exit(1);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

static void remove_work_folder(void)
{
    if (running.folder_owner == getpid())
        nftw(running.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void pass_on_signal(int number)
{
    running.signal_number = number;
    for (int index = 0; index < MOST_CHILDREN; index++)
        if (running.children[index] > 0)
            kill(running.children[index], number);
}

static void stop_if_told_to(void)
{
    if (!running.signal_number)
        return;
    while (wait(NULL) > 0)
        continue;
    remove_work_folder();
    signal(running.signal_number, SIG_DFL);
    raise(running.signal_number);
}

const char *work_folder(void)
{
    if (running.folder)
        return running.folder;
    const char *kept = g_getenv("HEDDLE_KEEP");
    if (kept && *kept) {
        g_mkdir_with_parents(kept, 0777);
        running.folder = g_mkdtemp((char *)path_join(path_absolute(kept), "heddle-XXXXXX"));
    } else {
        char *made = arena_adopt(g_dir_make_tmp("heddle-XXXXXX", NULL), g_free);
        running.folder = made ? made : g_mkdtemp(arena_printf("/tmp/heddle-XXXXXX"));
        running.folder_owner = getpid();
    }
    if (!running.folder)
        fail("cannot make a temporary folder: %s", g_strerror(errno));
    running.folder = path_absolute(running.folder);
    atexit(remove_work_folder);
    static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t index = 0; index < G_N_ELEMENTS(SIGNALS); index++)
        if (signal(SIGNALS[index], pass_on_signal) == SIG_IGN)
            signal(SIGNALS[index], SIG_IGN);
    return running.folder;
}

void command_add(List *command, ...)
{
    va_list words;
    va_start(words, command);
    for (const char *word; (word = va_arg(words, const char *));)
        list_add(command, word);
    va_end(words);
}

const char *command_text(const List *command)
{
    GString *text = arena_string();
    FOR_EACH (const char, word, command) {
        bool is_plain = g_regex_match_simple("^[-\\w./=+,:]+$", word, G_REGEX_DOLLAR_ENDONLY, 0);
        g_string_append_printf(text, "%s%s", text->len ? " " : "",
                               is_plain ? word : (char *)arena_adopt(g_shell_quote(word), g_free));
    }
    return text->str;
}

static char **command_words(const List *command)
{
    char **words = ARENA_ARRAY(char *, list_count(command) + 1);
    return memcpy(words, command->pdata, list_count(command) * sizeof *words);
}

static void replace_child(pid_t old, pid_t new)
{
    for (int index = 0; index < MOST_CHILDREN; index++)
        if (running.children[index] == old) {
            running.children[index] = new;
            return;
        }
}

GPid command_start(const List *command, const char *errors)
{
    stop_if_told_to();
    fflush(NULL);
    char **words = command_words(command);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (errors)
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors,
                                         O_WRONLY | O_CREAT | O_TRUNC, 0666);
    // Unlike GLib's, this spawn leaves make's jobserver pipes open.
    pid_t process;
    int error = posix_spawnp(&process, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        fail("cannot run %s: %s", words[0], g_strerror(error));
    replace_child(0, process);
    return process;
}

// A `process` of -1 is whichever ends first.
int command_wait(GPid process)
{
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(process, &status, 0)) < 0)
        if (errno != EINTR)
            fail("cannot wait for a child process: %s", g_strerror(errno));
    replace_child(ended, 0);
    stop_if_told_to();
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int command_run(const List *command, const char *errors)
{
    return command_wait(command_start(command, errors));
}

void command_execute(const List *command)
{
    if (running.folder)
        exit(command_run(command, NULL));
    char **words = command_words(command);
    execvp(words[0], words);
    fail("cannot run %s: %s", words[0], g_strerror(errno));
}

static void start_work(Work *work, void *item)
{
    fflush(NULL);
    pid_t process = fork();
    if (process < 0)
        fail("cannot start a process: %s", g_strerror(errno));
    if (process > 0) {
        replace_child(0, process);
        return;
    }
    for (int index = 0; index < MOST_CHILDREN; index++)
        running.children[index] = 0;
    exit(work(item));
}

int work_in_parallel(const List *items, Work *work)
{
    if (list_count(items) == 1)
        return work(list_at(items, 0));
    int most = MIN((int)g_get_num_processors(), MOST_CHILDREN);
    int result = 0;
    for (int started = 0, ended = 0; ended < list_count(items); ended++) {
        for (; started < list_count(items) && started - ended < most; started++)
            start_work(work, list_at(items, started));
        int status = command_wait(-1);
        result = result ? result : status;
    }
    return result;
}
