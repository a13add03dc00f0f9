// Needs the name of a function of library.in; gives it with its body, for floats or for doubles.
#include "front/reader.h"

static const char TEXT[] = {
#include "library.inc"
    0};

static const char ROUNDED[] = "sincos complex_divide cexp";
// Those that the C library has too.
static const char STANDARD[] = "creal cimag conj complex cabs carg modf sincos cexp";

static const List *read_library(const Type *real)
{
    List *flags = list_of(real == type_float ? "-DREAL=float" : "-DREAL=double");
    list_add(flags,
             arena_printf("-DMATH(name)=__builtin_##name%s", real == type_float ? "##f" : ""));
    list_add(flags, "-fno-builtin");
    List *functions = front_read_text("library.c", TEXT, flags)->functions;
    FOR_EACH (Function, function, functions) {
        function->is_from_system = true;
        function->is_in_main_file = function->can_hold_region = false;
        function->rounds_otherwise = word_is_among(function->name, ROUNDED);
    }
    return functions;
}

Function *library_function(Reader *reader, const char *name, const Type *real)
{
    const List **functions = &reader->libraries[real == type_float];
    if (!*functions)
        *functions = read_library(real);
    FOR_EACH (Function, function, *functions)
        if (g_str_equal(function->name, name))
            return function;
    g_assert_not_reached();
}

Function *library_stand_in(Reader *reader, Function *function, const List *arguments)
{
    const Type *type = list_count(arguments) ? ((const Expr *)list_at(arguments, 0))->type : NULL;
    const Type *real = type && type->is_complex ? complex_part_type(type) : type;
    const char *name = function->name;
    if (real == type_float && g_str_has_suffix(name, "f"))
        name = arena_printf("%.*s", (int)strlen(name) - 1, name);
    bool is_known = function->is_from_system && !reader->request->is_cuda && real &&
                    type_is_float(real) && word_is_among(name, STANDARD);
    return is_known ? library_function(reader, name, real) : function;
}
