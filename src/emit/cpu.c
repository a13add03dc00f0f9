// Needs lowered CPU plans; gives their routines as C.
//
// A routine that starts threads is printed as two functions: what each thread runs, whose pointers
// can be `restrict`, and the one that starts the threads.
#include "emit/cpu.h"

#include "emit/cpu_vectors.h"
#include "emit/function_text.h"
#include "emit/signature.h"
#include "ir/walk.h"

static const char *const RESERVED[] = {
    // Keywords
    "asm", "auto", "bool", "break", "case", "char", "const", "constexpr", "continue", "default",
    "do", "double", "else", "enum", "extern", "false", "float", "for", "goto", "if", "inline",
    "int", "long", "nullptr", "register", "restrict", "return", "short", "signed", "sizeof",
    "static", "struct", "switch", "true", "typedef", "typeof", "union", "unsigned", "void",
    "volatile", "while",
    // Macros and types of the compiler and the headers
    "linux", "unix", "i386", "errno", "signgam", "math_errhandling", "offsetof", "size_t", "int8_t",
    "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "uintptr_t",
    // What routines call their threads
    "thread", "threads", "tickets", "scratch", NULL};

static const Spelling SPELLINGS[] = {
    {"vector_load", "*(const $T_unaligned *)$0"},
    {"vector_store", "*($T_unaligned *)$0 = $1"},
    {"vector_fill", "heddle_fill($T, $0)"},
    {"vector_cast", "__builtin_convertvector($0, $T)"},
    {"min", "heddle_min_$T($0, $1)"},
    {"max", "heddle_max_$T($0, $1)"},
    {"floor_divide", "heddle_floor_divide_$T($0, $1)"},
    {"lane", "$0[$1]"},
    {"vector_bits", "(($T)($0))"},
    {"bits_of_float", "((union { float from; $T to; }){$0}).to"},
    {"bits_of_double", "((union { double from; $T to; }){$0}).to"},
    {"bits_as_float", "((union { unsigned from; $T to; }){$0}).to"},
    {"bits_as_double", "((union { unsigned long from; $T to; }){$0}).to"},
    {"prefetch", "__builtin_prefetch($&0)"},
    {"prefetch_far", "__builtin_prefetch($&0, 0, 2)"},
    {"half", "(($0) >> 1)"},
    {"fence_stores", "__asm__ volatile(\"sfence\" ::: \"memory\")"},
    {"release_registers_3", "HEDDLE_RELEASE_16"},
    {"release_registers_4", "HEDDLE_RELEASE_32"},
    {"steps_past_boundary", "heddle_steps_past_boundary($&0, $1)"},
    {"thread", "thread"},
    {"threads", "threads"},
    {"next_ticket", "__atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED)"},
    {"barrier", "heddle_barrier(threads)"},
    {NULL, NULL},
};

const Dialect DIALECT_C = {
    .name = "c",
    .integer_names = {{"uint8_t", "uint16_t", "unsigned", "uint64_t"},
                      {"int8_t", "int16_t", "int", "int64_t"}},
    .bool_name = "_Bool",
    .vector_name = "$E_x$N",
    .suffixes_float_math = true,
    .reserved = RESERVED,
    .spellings = SPELLINGS,
};

static const char PRELUDE[] =
    "#include <math.h>\n"
    "#include <stdint.h>\n"
    "\n"
    "int omp_get_num_threads(void);\n"
    "int omp_get_thread_num(void);\n"
    "\n"
    "#define HEDDLE_INLINE static inline __attribute__((always_inline, unused))\n"
    "#define HEDDLE_LEVEL_3 __attribute__((target(\"avx2,fma\")))\n"
    "#define HEDDLE_LEVEL_4 "
    "__attribute__((target(\"avx512f,avx512vl,avx512bw,avx512dq,avx2,fma\")))\n"
    "#define HEDDLE_UNROLL _Pragma(\"GCC unroll 16\")\n"
    "// Nothing stays in a vector register across these, so the code after them has them all.\n"
    "#define HEDDLE_TEN(x) x \"0\", x \"1\", x \"2\", x \"3\", x \"4\", x \"5\", x \"6\", x \"7\", "
    "x \"8\", x \"9\"\n"
    "#define HEDDLE_RELEASE_16 \\\n"
    "    __asm__ volatile(\"\" ::: HEDDLE_TEN(\"xmm\"), \"xmm10\", \"xmm11\", \"xmm12\", "
    "\"xmm13\", \"xmm14\", \"xmm15\")\n"
    "#define HEDDLE_RELEASE_32 \\\n"
    "    __asm__ volatile(\"\" ::: HEDDLE_TEN(\"xmm\"), HEDDLE_TEN(\"xmm1\"), "
    "HEDDLE_TEN(\"xmm2\"), \"xmm30\", \"xmm31\")\n"
    "#ifdef __clang__\n"
    "#define HEDDLE_UNFUSED\n"
    "#define HEDDLE_UNFUSED_BODY _Pragma(\"clang fp contract(off)\")\n"
    "#define HEDDLE_SHUFFLE(Mask, ...) __builtin_shufflevector(__VA_ARGS__)\n"
    "#else\n"
    "#define HEDDLE_UNFUSED __attribute__((optimize(\"fp-contract=off\")))\n"
    "#define HEDDLE_UNFUSED_BODY\n"
    "#define HEDDLE_SHUFFLE(Mask, a, b, ...) __builtin_shuffle(a, b, (Mask){__VA_ARGS__})\n"
    "#endif\n"
    "#define HEDDLE_HAS_VECTOR_MATH (__x86_64__ && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235)\n"
    "\n"
    "// Subtracting zero changes no value, not even a negative zero.\n"
    "#define heddle_fill(Vector, value) ((__typeof__((Vector){0}[0]))(value) - (Vector){0})\n"
    "#define heddle_steps_past_boundary(address, lanes) \\\n"
    "    (int64_t)((uintptr_t)(address) / sizeof *(address) % (lanes))\n"
    "\n"
    "HEDDLE_INLINE void heddle_barrier(int64_t threads)\n"
    "{\n"
    "    if (threads > 1) {\n"
    "#pragma omp barrier\n"
    "    }\n"
    "}\n"
    "\n";

// Functions and not macros, so that nested calls do not grow and each operand is evaluated once.
static const char SCALAR_FUNCTIONS[] =
    "#define HEDDLE_EXTREMES(Type) \\\n"
    "    HEDDLE_INLINE Type heddle_min_##Type(Type a, Type b) { return b < a ? b : a; } \\\n"
    "    HEDDLE_INLINE Type heddle_max_##Type(Type a, Type b) { return b > a ? b : a; }\n"
    "#define HEDDLE_INTEGER_FUNCTIONS(Type) \\\n"
    "    HEDDLE_EXTREMES(Type) \\\n"
    "    HEDDLE_INLINE Type heddle_floor_divide_##Type(Type a, Type b) \\\n"
    "    { \\\n"
    "        return a > 0 || a == 0 ? a / b : ~(~a / b); \\\n"
    "    }\n"
    "HEDDLE_EXTREMES(float)\n"
    "HEDDLE_EXTREMES(double)\n"
    "HEDDLE_EXTREMES(_Bool)\n"
    "HEDDLE_INTEGER_FUNCTIONS(int8_t)\n"
    "HEDDLE_INTEGER_FUNCTIONS(uint8_t)\n"
    "HEDDLE_INTEGER_FUNCTIONS(int16_t)\n"
    "HEDDLE_INTEGER_FUNCTIONS(uint16_t)\n"
    "HEDDLE_INTEGER_FUNCTIONS(int)\n"
    "HEDDLE_INTEGER_FUNCTIONS(unsigned)\n"
    "HEDDLE_INTEGER_FUNCTIONS(int64_t)\n"
    "HEDDLE_INTEGER_FUNCTIONS(uint64_t)\n"
    "\n";

// A function's parameters, and the arguments that pass them on under the same names.
typedef struct {
    List *declarations, *arguments;
} Passing;

static void pass(Passing *passing, const char *declaration, const char *argument)
{
    list_add(passing->declarations, declaration);
    list_add(passing->arguments, argument);
}

static const char *pointer_declaration(Printer *printer, const Array *array)
{
    // Only the table is reached through a row table's pointer, so `restrict` would say nothing.
    const char *pointer = array->table_depth > 0 || array->may_coincide ? "*" : "*restrict ";
    return arena_printf("%s %s%s%s", printer_type(printer, array->element),
                        array_table_stars(array), pointer,
                        printer_name(printer, array, array->name));
}

static void pass_parameter(Passing *passing, Printer *printer, const Parameter *parameter)
{
    if (parameter->kind == PARAMETER_SCRATCH) {
        pass(passing, "char *scratch", "scratch");
    } else if (parameter->kind == PARAMETER_WINDOW) {
        const Array *window = parameter->window;
        pass(passing, pointer_declaration(printer, window),
             printer_name(printer, window, window->name));
    } else {
        const Variable *variable = parameter->variable;
        const char *name = printer_name(printer, variable, variable->name);
        const char *space = variable->type->kind == TYPE_POINTER ? "" : " ";
        pass(passing, arena_printf("%s%s%s", printer_type(printer, variable->type), space, name),
             name);
    }
}

static const char *attributes(const Routine *routine)
{
    const char *level =
        routine->instruction_set ? arena_printf("HEDDLE_LEVEL_%d ", routine->cpu_level) : "";
    return arena_printf("%s%s", level, routine->is_exact ? "HEDDLE_UNFUSED " : "");
}

// Takes "start_threads" off the front of a body, and gives its count; NULL if there is none.
static Expr *take_thread_count(Stmt **body)
{
    List *children = list_copy(stmt_children(*body));
    const Stmt *first = list_count(children) > 0 ? list_at(children, 0) : NULL;
    if (!first || first->kind != STMT_EVALUATE || !expr_is_intrinsic(first->expr, "start_threads"))
        return NULL;
    g_ptr_array_remove_index(children, 0);
    *body = stmt_block(children);
    return first->expr->operands[0];
}

static void print_call_of_part(Printer *printer, const char *name, const Passing *passing,
                               const char *thread, const char *threads)
{
    List *arguments = list_copy(passing->arguments);
    list_add(arguments, arena_printf("%s, %s, &tickets", thread, threads));
    print_list(printer, name, arguments, ";");
}

static void print_team(Printer *printer, const char *part, const Passing *passing, Expr *count)
{
    printer_line(printer, "int threads = (int)(%s);", printer_expr(printer, count));
    printer_line(printer, "if (threads > 1) {");
    printer_line(printer, "#pragma omp parallel num_threads(threads)");
    printer_indent(printer, 1);
    print_call_of_part(printer, part, passing, "omp_get_thread_num()", "omp_get_num_threads()");
    printer_line(printer, "return threads;");
    printer_indent(printer, -1);
    printer_line(printer, "}");
}

static void print_routine(VectorLibrary *library, const Routine *routine)
{
    Signature signature = routine_signature(routine, ROUTINE_CPU);
    library->routine = routine;
    Stmt *body = vector_library_lower(library, signature.body);
    Expr *thread_count = take_thread_count(&body);
    Printer *printer = printer_new(&DIALECT_C, library->output);
    reserve_called_names(printer, body);
    Passing own = {list_new(), list_new()}, inner = {list_new(), list_new()};
    FOR_EACH (const Parameter, parameter, signature.parameters) {
        pass_parameter(&own, printer, parameter);
        if (parameter->kind != PARAMETER_SCRATCH)
            pass_parameter(&inner, printer, parameter);
    }
    FOR_EACH (const Array, array, signature.scratch_arrays)
        pass(&inner, pointer_declaration(printer, array),
             arena_printf("(%s *)(scratch + %s)", printer_type(printer, array->element),
                          printer_expr(printer, array->base)));
    const char *part = arena_printf("%s_part", routine->name);
    List *declarations = list_copy(inner.declarations);
    list_add(declarations, "int64_t thread, int64_t threads, int64_t *tickets");
    g_string_append(library->output, routine->helpers ? routine->helpers : "");
    printer_line(printer, "// %s", routine->comment);
    printer_line(printer, "%s__attribute__((noinline))", attributes(routine));
    print_list(printer, arena_printf("static void %s", part), declarations, "");
    printer_line(printer, "{");
    printer_indent(printer, 1);
    if (routine->is_exact)
        printer_line(printer, "HEDDLE_UNFUSED_BODY");
    printer_stmt(printer, body);
    printer_indent(printer, -1);
    printer_line(printer, "}\n");

    print_list(printer, arena_printf("static int %s", routine->name), own.declarations, "");
    printer_line(printer, "{");
    printer_indent(printer, 1);
    printer_line(printer, "int64_t tickets = 0;");
    if (thread_count)
        print_team(printer, part, &inner, thread_count);
    print_call_of_part(printer, part, &inner, "0", "1");
    printer_line(printer, "return 1;");
    printer_indent(printer, -1);
    printer_line(printer, "}\n");
}

const char *emit_cpu_routines(const Module *module)
{
    VectorLibrary library = {arena_string(), table_new_by_name(), NULL};
    g_string_append(library.output, PRELUDE);
    g_string_append(library.output, SCALAR_FUNCTIONS);
    List *routines = list_new();
    FOR_EACH (const Program, program, module->programs)
        FOR_EACH (const Kernel, kernel,
                  module->has_cpu && program->cpu ? program_cpu_kernels(program) : NULL)
            FOR_EACH (const Variant, variant, kernel->variants)
                FOR_EACH (const Step, step, variant->steps)
                    list_add_once(routines, step->routine);
    FOR_EACH (const Routine, routine, routines)
        print_routine(&library, routine);
    return library.output->str;
}
