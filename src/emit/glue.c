// Gives the text that goes around a region in the user's file. With `n` read and `i` written:
//
//     { int copy = 0; int outcome = 0;
//       if (!is_small) { outcome = entry(n, &copy); if (outcome == 1) { i = copy; } }
//       if (outcome != 1) { { the original text } ... } }
//
// The outcomes are those of HeddleOutcome. Written scalars go through copies, so that the address
// of a user's variable is never taken.
#include "emit/host.h"

#include "heddle_runtime.h"

static const char RUNTIME_DECLARATIONS[] =
    "extern int " HEDDLE_STATE_NAME "[]; "
    "void heddle_finish_original(void); "
    "void heddle_leave_original(const int *); "
    "int heddle_is_in_team(void) __asm__(\"omp_in_parallel\"); "
    "void heddle_check_integer(const char *, long, long); "
    "void heddle_check_real(const char *, double, double, int); "
    "int heddle_scope_open(int); "
    "void heddle_scope_close(int *); "
    "void heddle_scope_promise(const volatile void *, unsigned long); "
    "void heddle_acquire(const volatile void *, unsigned long, int); "
    "void heddle_acquire_all(void); ";

const char *host_entry_name(const Module *module, const Program *program)
{
    return arena_printf("%s_%s", module->prefix, program->name);
}

const char *host_passed_type(const Type *type)
{
    if (type->kind == TYPE_POINTER)
        return "const volatile void *";
    if (type_is_float(type))
        return type->size == 4 ? "float" : "double";
    if (type->size == 8)
        return type->is_signed ? "long" : "unsigned long";
    return type->size == 4 && !type->is_signed ? "unsigned" : "int";
}

const char *emit_glue_declarations(const Module *module)
{
    GString *text = arena_string();
    g_string_append(text, module->is_cxx ? "extern \"C\" { " : "");
    g_string_append(text, RUNTIME_DECLARATIONS);
    FOR_EACH (Program, program, module->programs) {
        GString *parameters = arena_string();
        FOR_EACH (Capture, capture, program->region->captures)
            g_string_append_printf(parameters, "%s%s%s", parameters->len > 0 ? ", " : "",
                                   host_passed_type(capture->variable->type),
                                   capture->is_written ? " *" : "");
        g_string_append_printf(text, "__attribute__((__visibility__(\"hidden\"))) int %s(%s); ",
                               host_entry_name(module, program),
                               parameters->len > 0 ? parameters->str : "void");
    }
    return g_string_append(text, module->is_cxx ? "} " : "")->str;
}

const char *glue_cast(const Module *module, const char *type, const char *value)
{
    return arena_printf(module->is_cxx ? "static_cast< %s >(%s)" : "(%s)(%s)", type, value);
}

static const char *passed_value(const Module *module, const Capture *capture)
{
    const Type *type = capture->variable->type;
    if (!capture->is_read)
        return "0";
    if (type->kind == TYPE_POINTER)
        return arena_printf("(%s)", capture->text);
    return glue_cast(module, host_passed_type(type), capture->text);
}

static const char *returned_value(const Module *module, const Capture *capture, const char *copy)
{
    const char *type = arena_printf("__typeof__(%s)", capture->text);
    if (capture->variable->type->kind != TYPE_POINTER)
        return glue_cast(module, type, copy);
    // By way of an integer or const_cast, which -Wcast-qual does not mind.
    if (module->is_cxx)
        return glue_cast(module, type, arena_printf("const_cast< void * >(%s)", copy));
    return arena_printf("(%s)(unsigned long)%s", type, copy);
}

static const char *copy_name(const Program *program, const Capture *capture)
{
    return arena_printf("heddle_%s_%d", program->name,
                        list_find(program->region->captures, capture));
}

static const char *outcome_name(const Program *program)
{
    return arena_printf("heddle_%s_outcome", program->name);
}

// What a region's text declares for the statements after it must stay in their block.
static bool has_braces(const Program *program)
{
    FOR_EACH (const Stmt, stmt, program->region->kept)
        if (stmt->kind == STMT_DECLARE)
            return false;
    return true;
}

const char *emit_glue_pause(void)
{
    return "} }";
}

const char *emit_glue_resume(const Program *program)
{
    return arena_printf("if (%s != %d) { {", outcome_name(program), HEDDLE_DONE);
}

static const char *in_own_instance(const Program *program, const char *statement)
{
    const char *test = program->region->instance_test;
    return test ? arena_printf("%s{ %s }", test, statement) : statement;
}

// "test ? entry(...) : " for each version of the region. None gives a scalar back.
static const char *version_calls(const Module *module, const Program *general)
{
    GString *text = arena_string();
    FOR_EACH (const Program, version, general->region->channel_slot ? module->programs : NULL) {
        const char *test =
            version->region->general == general->region ? glue_version_test(module, version) : NULL;
        if (!test)
            continue;
        g_string_append_printf(text, "%s ? %s(", test, host_entry_name(module, version));
        FOR_EACH (const Capture, capture, version->region->captures)
            g_string_append_printf(text, "%s%s",
                                   capture == list_at(version->region->captures, 0) ? "" : ", ",
                                   passed_value(module, capture));
        g_string_append(text, ") : ");
    }
    return text->str;
}

const char *emit_glue_before(const Module *module, const Program *program)
{
    GString *copies = arena_string(), *starts = arena_string();
    GString *arguments = arena_string(), *results = arena_string();
    FOR_EACH (Capture, capture, program->region->captures) {
        g_string_append(arguments, arguments->len > 0 ? ", " : "");
        if (!capture->is_written) {
            g_string_append(arguments, passed_value(module, capture));
            continue;
        }
        const char *copy = copy_name(program, capture);
        g_string_append_printf(copies, "%s %s = 0; ", host_passed_type(capture->variable->type),
                               copy);
        if (capture->is_read)
            g_string_append_printf(starts, "%s = %s; ", copy, passed_value(module, capture));
        g_string_append_printf(arguments, "&%s", copy);
        if (*capture->text)
            g_string_append_printf(results, "%s = %s; ", capture->text,
                                   returned_value(module, capture, copy));
    }
    const char *is_small = glue_size_test(module, program);
    const char *outcome = outcome_name(program);
    const char *call =
        arena_printf("%s{ %s%s = %s%s(%s); if (%s == %d) { %s} }",
                     is_small ? arena_printf("if (!(%s)) ", is_small) : "", starts->str, outcome,
                     version_calls(module, program), host_entry_name(module, program),
                     arguments->str, outcome, HEDDLE_DONE, results->str);
    // The original may leave by a jump, past the glue that follows it.
    const char *cleanup =
        program->region->exits ? " __attribute__((__cleanup__(heddle_leave_original)))" : "";
    return arena_printf("%s %sint %s%s = %d; %s %s", has_braces(program) ? "{" : ";", copies->str,
                        outcome, cleanup, HEDDLE_RUN_ORIGINAL, in_own_instance(program, call),
                        emit_glue_resume(program));
}

static const char *check_call(const Module *module, const Capture *capture, const char *copy)
{
    const Type *type = capture->variable->type;
    const char *name = host_string(capture->text);
    if (type->kind == TYPE_POINTER)
        return arena_printf("heddle_check_integer(%s, 1, (%s) == %s); ", name, capture->text, copy);
    if (type_is_float(type))
        return arena_printf("heddle_check_real(%s, %s, %s, %d); ", name,
                            glue_cast(module, "double", capture->text),
                            glue_cast(module, "double", copy), (int)type->size);
    return arena_printf("heddle_check_integer(%s, %s, %s); ", name,
                        glue_cast(module, "long", capture->text), glue_cast(module, "long", copy));
}

const char *emit_glue_after(const Module *module, const Program *program)
{
    GString *checks = arena_string();
    FOR_EACH (Capture, capture, program->region->captures)
        if (capture->is_written && *capture->text)
            g_string_append(checks, check_call(module, capture, copy_name(program, capture)));
    const char *check = checks->len == 0
                            ? ""
                            : arena_printf("if (%s == %d) { %s} ", outcome_name(program),
                                           HEDDLE_RUN_AND_CHECK, checks->str);
    return arena_printf("} if (%s != %d) { %s%s} }%s", outcome_name(program), HEDDLE_RUN_ORIGINAL,
                        in_own_instance(program, check),
                        program->region->exits ? "" : "heddle_finish_original(); ",
                        has_braces(program) ? " }" : "");
}
