// The state that the files of the contraction recipe share.
//
//     for each task: a block of rows and columns, in one batch
//         for each block of the depth
//             pack the column operands in panels, which stay in the second-level cache
//             for each group of rows
//                 pack the row operands in strips
//                 for each strip and each panel: add to one tile of totals, in registers
//
// Between blocks of the depth the totals rest in the output if they can, or else in scratch memory.
// Each total takes its terms in the source's order, whatever the blocks and threads.
#ifndef HEDDLE_CPU_PRODUCT_H
#define HEDDLE_CPU_PRODUCT_H

#include "cpu/lowering.h"
#include "cpu/range.h"

typedef struct {
    const Operand *operand;
    Expr *value;         // With `depth` as the only counter of the sum
    bool is_along_depth; // What it loads is contiguous that way
    Array *buffer;
} Packed;

typedef struct {
    Lowering *lowering;
    const Kernel *kernel;
    const Accumulator *accumulator;
    Variable *row, *column;
    Variable *depth;                      // The sum axis, or the place in the sequence of several
    Range sum;                            // The depth that the launch covers
    Expr *is_output;                      // The bounds that a row and a column put on each other
    Expr *is_term;                        // Those that they put on the depth
    List *row_operands, *column_operands; // Packed

    int lanes, tile_rows, tile_vectors, tile_columns;
    int most_depth, most_columns, group_rows;

    // Where the loops in hand are.
    Range rows, columns; // Of the task
    Range depths;        // Of the block
    Expr *total;         // Where the total of `row` and `column` rests
} Product;

// False if the bounds are beyond what the packing can follow.
bool product_can_pack(const Product *product);
void product_make_buffers(Product *product);
Stmt *product_pack_columns(const Product *product);
Stmt *product_pack_rows(const Product *product, Range group);
// The packed value in one row of a strip, and in one column of a panel, at `depth`.
Expr *product_row_value(const Product *product, const Packed *packed, Expr *strip, Expr *row);
Expr *product_column_value(const Product *product, const Packed *packed, Expr *panel, Expr *column);

// Adds the block's terms to the totals of a strip, whose rows start at `first_row`.
Stmt *product_run_strip(const Product *product, Expr *strip, Expr *first_row);

#endif
