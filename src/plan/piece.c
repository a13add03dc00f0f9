// Pieces, their kernels and their host code.
#include "plan/planner.h"

Piece *piece_new(Stmt *source)
{
    Piece *piece = ARENA_NEW(Piece);
    piece->source = source;
    return piece;
}

Piece *piece_on_host(Stmt *source, Stmt *host)
{
    Piece *piece = piece_new(source);
    piece->host = host;
    return piece;
}

Kernel *kernel_new(Stmt *source, Shape shape)
{
    Kernel *kernel = ARENA_NEW(Kernel);
    *kernel = (Kernel){.location = stmt_location(source),
                       .shape = shape,
                       .axes = list_new(),
                       .sum_axes = list_new(),
                       .before = stmt_block(NULL),
                       .body = stmt_block(NULL),
                       .after = stmt_block(NULL),
                       .accumulators = list_new(),
                       .scattered = list_new()};
    return kernel;
}

Stmt *launch_of(Kernel *kernel)
{
    Stmt *launch = stmt_new(STMT_LAUNCH);
    launch->kernel = kernel;
    return launch;
}

Stmt *launch_in_one_thread(Stmt *source)
{
    Kernel *kernel = kernel_new(source, SHAPE_SERIAL);
    kernel->body = stmt_block(list_copy(stmt_children(source)));
    return launch_of(kernel);
}

Stmt *pieces_as_host(const List *pieces)
{
    Stmt *host = stmt_block(NULL);
    FOR_EACH (const Piece, piece, pieces) {
        if (piece->host) {
            stmt_splice(host, piece->host);
            continue;
        }
        Stmt *launch =
            piece->kernel ? launch_of(piece->kernel) : launch_in_one_thread(piece->source);
        stmt_append(host, piece->condition ? stmt_if(piece->condition, launch, NULL) : launch);
    }
    return host;
}

List *pieces_kernels(const List *pieces)
{
    List *kernels = list_new();
    FOR_EACH (const Stmt, launch, stmt_find(pieces_as_host(pieces), STMT_LAUNCH))
        list_add(kernels, launch->kernel);
    return kernels;
}

bool pieces_have(const List *pieces, Shape shape)
{
    FOR_EACH (const Kernel, kernel, pieces_kernels(pieces))
        if (kernel->shape == shape)
            return true;
    return false;
}

bool pieces_are_parallel(const List *pieces)
{
    FOR_EACH (const Kernel, kernel, pieces_kernels(pieces))
        if (kernel->shape != SHAPE_SERIAL)
            return true;
    return false;
}

bool piece_is_map(const Piece *piece)
{
    return piece->kernel && !piece->condition &&
           (piece->kernel->shape == SHAPE_MAP || piece->kernel->shape == SHAPE_STENCIL);
}

bool pieces_can_swap(const Piece *earlier, const Piece *later)
{
    Uses first = stmt_uses(earlier->source), second = stmt_uses(later->source);
    if (earlier->source->kind == STMT_DECLARE)
        return !list_has(second.variables_read, earlier->source->declare.variable);
    return !arrays_may_meet(first.arrays_written, second.arrays_read) &&
           !arrays_may_meet(first.arrays_written, second.arrays_written) &&
           !arrays_may_meet(first.arrays_read, second.arrays_written);
}
