// How CUDA and OpenCL C spell types and intrinsics, and which names they keep for themselves.
#include "emit/device.h"

static const char *const RESERVED[] = {
    // C and C++
    "alignas", "alignof", "and", "and_eq", "asm", "assert", "auto", "bitand", "bitor", "bool",
    "break", "case", "catch", "char", "char8_t", "char16_t", "char32_t", "class", "co_await",
    "co_return", "co_yield", "compl", "concept", "const", "const_cast", "consteval", "constexpr",
    "constinit", "continue", "decltype", "default", "delete", "do", "double", "dynamic_cast",
    "else", "enum", "errno", "explicit", "export", "extern", "false", "float", "for", "friend",
    "goto", "if", "inline", "int", "linux", "long", "mutable", "namespace", "new", "noexcept",
    "not", "not_eq", "nullptr", "offsetof", "operator", "or", "or_eq", "private", "protected",
    "public", "register", "reinterpret_cast", "requires", "restrict", "return", "short", "signed",
    "size_t", "sizeof", "static", "static_assert", "static_cast", "stderr", "stdin", "stdout",
    "struct", "switch", "template", "this", "thread_local", "throw", "true", "try", "typedef",
    "typeid", "typename", "typeof", "union", "unix", "unsigned", "using", "virtual", "void",
    "volatile", "wchar_t", "while", "xor", "xor_eq",
    // CUDA
    "blockDim", "blockIdx", "gridDim", "threadIdx", "warpSize", "atomicAdd", "atomicAnd",
    "atomicMax", "atomicMin", "atomicOr", "atomicXor",
    // OpenCL C
    "barrier", "clk_event_t", "complex", "constant", "event_t", "generic", "get_group_id",
    "get_local_id", "get_num_groups", "global", "half", "image1d_array_t", "image1d_buffer_t",
    "image1d_t", "image2d_array_depth_t", "image2d_array_t", "image2d_depth_t", "image2d_t",
    "image3d_t", "imaginary", "kernel", "kernel_exec", "local", "pipe", "quad", "queue_t",
    "read_only", "read_write", "sampler_t", "uchar", "uint", "ulong", "uniform", "ushort",
    "vec_step", "write_only", "cl_khr_fp16", "cl_khr_fp64", "atomic_add", "atomic_and",
    "atomic_max", "atomic_min", "atomic_or", "atomic_xor", "atom_add",
    // Functions that the spellings below call
    "max", "min", NULL};

static const Spelling CUDA_SPELLINGS[] = {
    {"thread", "(int)threadIdx.x"},
    {"block_x", "blockIdx.x"},
    {"block_y", "blockIdx.y"},
    {"blocks_x", "gridDim.x"},
    {"blocks_y", "gridDim.y"},
    {"barrier", "__syncthreads()"},
    {"bits_of_float", "__float_as_uint($0)"},
    {"bits_of_double", "(($T)__double_as_longlong($0))"},
    {"bits_as_float", "__uint_as_float($0)"},
    {"bits_as_double", "__longlong_as_double($0)"},
    {"shuffle_xor", "__shfl_xor_sync(0xffffffff, $0, $1)"},
    {"address_is_aligned", "heddle_is_aligned($&0, $1)"},
    {"vector_load", "*(const $T *)$0"},
    {"vector_store", "*($T *)$0 = $1"},
    {"min", "min($0, $1)"},
    {"max", "max($0, $1)"},
    {"rounded_product_float", "__fmul_rn($0, $1)"},
    {"rounded_product_double", "__dmul_rn($0, $1)"},
    {"copy_async", "heddle_copy_async<$2>($&0, $&1)"},
    {NULL, NULL},
};

static const Spelling OPENCL_SPELLINGS[] = {
    {"thread", "(int)get_local_id(0)"},
    {"block_x", "get_group_id(0)"},
    {"block_y", "get_group_id(1)"},
    {"blocks_x", "get_num_groups(0)"},
    {"blocks_y", "get_num_groups(1)"},
    {"barrier", "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"},
    {"address_is_aligned", "heddle_is_aligned($&0, $1)"},
    {"bits_of_float", "as_uint($0)"},
    {"bits_of_double", "as_ulong($0)"},
    {"bits_as_float", "as_float((uint)$0)"},
    {"bits_as_double", "as_double((ulong)$0)"},
    {"global_vector", "*(__global $T *)$0"},
    {"local_vector", "*(__local $T *)$0"},
    {"vector_load", "vload$N(0, $0)"},
    {"vector_store", "vstore$N($1, 0, $0)"},
    {"min", "min($0, $1)"},
    {"max", "max($0, $1)"},
    {NULL, NULL},
};

// The words above, and the names of vector types such as float4.
static const char *const *reserved_names(void)
{
    static const char *const ELEMENTS[] = {
        "bool",        "char",          "uchar",          "short",    "ushort",       "int",
        "uint",        "long",          "ulong",          "half",     "float",        "double",
        "signed_char", "unsigned_char", "unsigned_short", "unsigned", "unsigned_long"};
    static const int LANES[] = {2, 3, 4, 8, 16};
    List *names = list_new();
    for (const char *const *word = RESERVED; *word; word++)
        list_add(names, *word);
    for (size_t element = 0; element < G_N_ELEMENTS(ELEMENTS); element++)
        for (size_t lanes = 0; lanes < G_N_ELEMENTS(LANES); lanes++)
            list_add(names, arena_printf("%s%d", ELEMENTS[element], LANES[lanes]));
    g_ptr_array_add(names, NULL);
    return (const char *const *)names->pdata;
}

const Dialect *device_dialect(Language language)
{
    static const Dialect DIALECTS[] = {
        [LANGUAGE_CUDA] = {.name = "CUDA",
                           .integer_names = {{"unsigned char", "unsigned short", "unsigned",
                                              "unsigned long"},
                                             {"signed char", "short", "int", "long"}},
                           .bool_name = "bool",
                           .vector_name = "$E$N",
                           .shared_keyword = "__shared__",
                           .suffixes_float_math = true,
                           .spellings = CUDA_SPELLINGS},
        [LANGUAGE_OPENCL] = {.name = "OpenCL C",
                             .integer_names = {{"uchar", "ushort", "uint", "ulong"},
                                               {"char", "short", "int", "long"}},
                             .bool_name = "bool",
                             .vector_name = "$E$N",
                             .shared_keyword = "__local",
                             .spellings = OPENCL_SPELLINGS},
    };
    Dialect *dialect = arena_copy(&DIALECTS[language], sizeof(Dialect));
    dialect->reserved = reserved_names();
    return dialect;
}

const char *device_address_space(Language language, Storage storage)
{
    if (language == LANGUAGE_CUDA || storage == STORAGE_PRIVATE)
        return "";
    return storage == STORAGE_SHARED ? "__local " : "__global ";
}
