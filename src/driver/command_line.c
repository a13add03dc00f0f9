// Needs the words of a command; gives them sorted by role, and checks Heddle's own options.
#include "driver/command_line.h"

#include "driver/host_compiler.h"
#include "driver/nvcc.h"
#include "driver/spelling.h"
#include "driver/system.h"

#include "ledger.h"

#include <string.h>
#include <unistd.h>

static const char OWN_OPTIONS[] = "--fp --gpu-arch --only-marked --remarks --disable --dump-after "
                                  "--sizes --explore --tuning --approximate --mpi";
static const char DUMPED_PASSES[] = "front normal plan cpu gpu splice";

// The host's flags that may have their operand in the next word.
static const char TAKE_OPERAND[] =
    "-o -x -I -D -U -A -B -L -l -T -u -z -e -include -imacros -isystem -iquote -idirafter -iprefix "
    "-iwithprefix -iwithprefixbefore -isysroot -imultilib -imultiarch -MF -MT -MQ -MJ -Xlinker "
    "-Xassembler -Xpreprocessor -Xclang -mllvm -target -specs -wrapper -aux-info -dumpbase "
    "-dumpbase-ext -dumpdir -include-pch --param --sysroot --output --language --include "
    "--include-directory --define-macro --undefine-macro --library-directory --specs";

typedef struct {
    Role role;
    const char *whole;    // Flags, which spaces separate
    const char *prefixes; // Likewise
} RoleRule;

static const RoleRule ROLE_RULES[] = {
    {ROLE_MEANING,
     "-nostdinc -nostdinc++ -undef -fshort-enums -fshort-wchar -fms-extensions "
     "-trigraphs -fgnu89-inline -fchar8_t -fno-char8_t -fno-exceptions -fno-rtti",
     "-I -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix -isysroot --sysroot "
     "--include -fpack-struct -stdlib="},
    {ROLE_STAGE, "-c -S -E -M -MM -fsyntax-only --compile --assemble --preprocess", ""},
    {ROLE_DEPENDENCY, "-MD -MMD -MP -MG", "-MF -MT -MQ -MJ -Wp,-MD, -Wp,-MMD,"},
    {ROLE_OUTPUT, "", "-o --output"},
    {ROLE_LANGUAGE, "", "-x --language"},
    {ROLE_LINK, "-shared -rdynamic -pie -no-pie -s -r -u -z -e -Xlinker -nostartfiles",
     "-l -L -T -Wl, -static -shared- -fuse-ld="},
};

static Role flag_role(const char *word)
{
    static List *prefixes[G_N_ELEMENTS(ROLE_RULES)];
    for (size_t index = 0; index < G_N_ELEMENTS(ROLE_RULES); index++) {
        if (word_is_among(word, ROLE_RULES[index].whole))
            return ROLE_RULES[index].role;
        if (!prefixes[index])
            prefixes[index] = split_at(ROLE_RULES[index].prefixes, " ");
        FOR_EACH (const char, prefix, prefixes[index])
            if (g_str_has_prefix(word, prefix))
                return ROLE_RULES[index].role;
    }
    return ROLE_FLAG;
}

static void check_choice(const char *option, const char *value, const char *choices)
{
    if (word_is_among(value, choices) && !strchr(value, ' '))
        return;
    const char *near = suggestion(value, choices);
    fail("%s does not know '%s'%s", option, value,
         *near ? near : arena_printf("; the choices are: %s", choices));
}

static void add_items(List *items, const char *value)
{
    list_add_all(items, split_at(value, ", "));
}

static void check_lists(const Options *options)
{
    GString *names = arena_string();
    for (const Optimisation *entry = OPTIMISATIONS; entry->name; entry++)
        g_string_append_printf(names, "%s%s", names->len ? " " : "", entry->name);
    FOR_EACH (const char, name, options->disabled)
        check_choice("--disable", name, names->str);
    FOR_EACH (const char, name, options->gpu_architectures)
        if (!g_regex_match_simple("^(sm_[1-9][0-9]{1,2}[af]?|gfx[0-9a-f]+)$", name, 0, 0))
            fail("--gpu-arch does not know '%s'; expected a name such as sm_90", name);
    if (options->tuning && access(options->tuning, R_OK) != 0)
        fail("cannot read the tuning file %s", options->tuning);
}

static bool take_switch(CommandLine *line, const char *word)
{
    const struct {
        const char *name;
        bool *flag;
    } switches[] = {{"--only-marked", &line->options.only_marked},
                    {"--remarks", &line->shows_remarks},
                    {"--explore", &line->options.explores},
                    {"--mpi", &line->options.uses_mpi},
                    {"--json", line->task == TASK_EXPLAIN ? &line->gives_json : NULL}};
    for (size_t index = 0; index < G_N_ELEMENTS(switches); index++)
        if (switches[index].flag && g_str_equal(word, switches[index].name))
            return *switches[index].flag = true;
    return false;
}

static const char *valued_options(Task task)
{
    return arena_printf("--fp --gpu-arch --disable --dump-after --sizes --tuning --approximate%s",
                        task == TASK_EMIT || task == TASK_OPTIMISE ? " --target"
                        : task == TASK_EXPLAIN ? " --html --stats --devices --values"
                                               : "");
}

static void set_option(CommandLine *line, const char *name, const char *value)
{
    Options *options = &line->options;
    if (g_str_equal(name, "--fp")) {
        check_choice(name, value, "reorder strict");
        options->is_strict = g_str_equal(value, "strict");
    } else if (g_str_equal(name, "--dump-after")) {
        check_choice(name, value, DUMPED_PASSES);
        options->dump_after = value;
    } else if (g_str_equal(name, "--target")) {
        check_choice(name, value, "cpu opencl cuda");
        line->target = value;
    } else if (g_str_equal(name, "--gpu-arch")) {
        add_items(options->gpu_architectures, value);
    } else if (g_str_equal(name, "--disable")) {
        add_items(options->disabled, value);
    } else if (g_str_equal(name, "--approximate")) {
        add_items(options->approximated, value);
    } else if (g_str_equal(name, "--sizes")) {
        options->sizes = value;
    } else if (g_str_equal(name, "--tuning")) {
        options->tuning = value;
    } else if (g_str_equal(name, "--devices")) {
        guint64 count = 0;
        if (!g_ascii_string_to_unsigned(value, 10, 1, MAX_DEVICES, &count, NULL))
            fail("--devices must be a number from 1 to %d", MAX_DEVICES);
        line->device_count = (int)count;
    } else if (g_str_equal(name, "--values")) {
        if (!g_regex_match_simple("^\\w+=-?\\d{1,12}(,\\w+=-?\\d{1,12})*$", value, 0, 0))
            fail("--values takes whole numbers by name, as in --values=n=4096,steps=100");
        add_items(line->values = line->values ? line->values : list_new(), value);
    } else if (g_str_equal(name, "--html")) {
        line->html = value;
    } else {
        line->statistics = value;
    }
}

// Gives whether the word is one of Heddle's options.
static bool take_option(CommandLine *line, const char *word, ListCursor *rest)
{
    if (!g_str_has_prefix(word, "--"))
        return false;
    if (take_switch(line, word))
        return true;
    const char *equals = strchr(word, '=');
    const char *name = equals ? arena_printf("%.*s", (int)(equals - word), word) : word;
    if (word_is_among(name, valued_options(line->task))) {
        const char *value = equals ? equals + 1 : list_cursor_next(rest);
        if (!value || !*value)
            fail("%s needs a value, as in %s=VALUE", name, name);
        set_option(line, name, value);
        return true;
    }
    if (word_is_among(name, OWN_OPTIONS))
        fail("%s takes no value", name);
    const char *near =
        suggestion(name, arena_printf("%s %s%s", OWN_OPTIONS, valued_options(line->task),
                                      line->task == TASK_EXPLAIN ? " --json" : ""));
    if (*near && strlen(name) > 5 && !word_is_among(name, "--static --shared --specs --pipe"))
        fail("unknown option '%s'%s", name, near);
    return false;
}

static Language language_of(const CommandLine *line, const char *path, const char *forced)
{
    const char *dot = strrchr(path_name(path), '.');
    const char *suffix = dot ? dot + 1 : "";
    if (!g_str_equal(forced, "none"))
        suffix = word_is_among(forced, "c c++ cu") ? forced : "";
    else if (g_str_equal(suffix, "c") && line->is_cxx_driver)
        return LANGUAGE_CXX;
    if (g_str_equal(suffix, "c"))
        return LANGUAGE_C;
    if (g_str_equal(suffix, "cu"))
        return LANGUAGE_CUDA;
    return word_is_among(suffix, "cc cp cxx cpp CPP c++ C") ? LANGUAGE_CXX : LANGUAGE_OTHER;
}

// The operand of -o or -x, however it was joined.
static const char *operand_of(const Argument *argument)
{
    if (argument->operand)
        return argument->operand;
    const char *equals = argument->word[1] == '-' ? strchr(argument->word, '=') : NULL;
    return equals ? equals + 1 : argument->word + 2;
}

static void note_flag(CommandLine *line, const Argument *flag)
{
    const char *word = flag->word;
    Stage stage = STAGE_LINK;
    if (word_is_among(word, "-c --compile"))
        stage = STAGE_OBJECT;
    else if (word_is_among(word, "-S --assemble"))
        stage = STAGE_ASSEMBLY;
    else if (flag->role == ROLE_STAGE || word_is_among(word, "-### --version --help") ||
             g_str_has_prefix(word, "-print-") ||
             word_is_among(word, "-dumpversion -dumpfullversion -dumpmachine -dumpspecs"))
        stage = STAGE_EARLY;
    line->stage = MAX(line->stage, stage);
    if (flag->role == ROLE_OUTPUT)
        line->output = operand_of(flag);
    if (word_is_among(word, "-fwrapv -fno-strict-overflow -fno-wrapv"))
        line->options.integers_wrap = !g_str_equal(word, "-fno-wrapv");
    line->options.is_host_tuned |= g_str_has_prefix(word, "-march=");
}

CommandLine *command_line_parse(Task task, bool is_cxx_driver, const List *words)
{
    CommandLine *line = ARENA_NEW(CommandLine);
    *line = (CommandLine){.task = task,
                          .is_cxx_driver = is_cxx_driver,
                          .words = response_files_expanded(words),
                          .arguments = list_new(),
                          .inputs = list_new(),
                          .options = {.gpu_architectures = list_new(),
                                      .disabled = list_new(),
                                      .approximated = list_new()}};
    const char *forced_language = "none";
    ListCursor rest = {nvcc_translate_words(line), 0, false};
    for (const char *word; (word = list_cursor_next(&rest));) {
        if (take_option(line, word, &rest))
            continue;
        Argument *argument = ARENA_NEW(Argument);
        argument->word = word;
        list_add(line->arguments, argument);
        if (word[0] != '-' || !word[1]) {
            argument->role = ROLE_INPUT;
            argument->forced_language = forced_language;
            argument->language = language_of(line, word, forced_language);
            list_add(line->inputs, argument);
            continue;
        }
        argument->role = flag_role(word);
        bool takes_operand = word_is_among(word, TAKE_OPERAND);
        argument->operand = takes_operand ? list_cursor_next(&rest) : NULL;
        if (takes_operand && !argument->operand)
            line->stage = STAGE_EARLY; // The host compiler will say what is missing.
        if (argument->role == ROLE_LANGUAGE)
            forced_language = operand_of(argument);
        note_flag(line, argument);
    }
    check_lists(&line->options);
    return line;
}

const char *command_line_find(const CommandLine *line, const char *prefix)
{
    const char *found = NULL;
    FOR_EACH (const Argument, argument, line->arguments)
        if (argument->role != ROLE_INPUT && g_str_has_prefix(argument->word, prefix))
            found = argument->word;
    return found;
}

void argument_add(const Argument *argument, List *command)
{
    command_add(command, argument->word, argument->operand, NULL);
}

void command_line_add(const CommandLine *line, unsigned roles, List *command)
{
    FOR_EACH (const Argument, argument, line->arguments)
        if (argument->role & roles)
            argument_add(argument, command);
}
