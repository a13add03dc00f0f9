// The state that the files of the printer share.
#ifndef HEDDLE_IR_PRINTER_H
#define HEDDLE_IR_PRINTER_H

#include "ir/print.h"

struct Printer {
    const Dialect *dialect;
    GString *output;
    int depth;
    bool keeps_names;  // Even where two objects have the same, as messages need
    GHashTable *names; // Variable or Array to its name
    GHashTable *taken; // Names in use
    List *in_scope;    // Those objects whose names are freed when their block ends
    LaunchPrinter *print_launch;
    void *launch_context;
};

// The dialect's pattern of this name, filled in; or a call of heddle_NAME if it has none.
// `operation` is what $O stands for.
const char *printer_spell(Printer *printer, const char *name, const Type *type,
                          const char *operation, int count, Expr *const *operands);
// An expression whose type the place where it stands converts it to, so a constant needs no suffix.
const char *printer_converted_expr(Printer *printer, const Expr *expr);
const char *operator_spelling(Operator op);

// wrap.c: appends a line without its end, in pieces if it is long.
void append_wrapped(GString *output, int indent, const char *line);

#endif
