// Needs a kernel's instructions; marks the accesses whose address comes from data, and so is not
// affine. Data is whatever was loaded, parameters aside, or was computed in floating point.
#include "ptx/reader.h"

static int result_count(const Instruction *instruction)
{
    Opcode opcode = instruction->opcode;
    bool has_none =
        instruction->unit == UNIT_CONTROL || opcode == OP_ST || opcode == OP_RED || opcode == OP_CP;
    return has_none ? 0 : instruction->destination_count;
}

static bool makes_data(const Instruction *instruction)
{
    if (instruction->type.kind == KIND_FLOAT || instruction->source_type.kind == KIND_FLOAT)
        return true;
    if (instruction->unit != UNIT_MEMORY || result_count(instruction) == 0)
        return false;
    return instruction->operands[instruction->destination_count].constant >> 32 !=
           PARAMETER_WINDOW >> 32;
}

// Gives whether more registers now hold data.
static bool pass_data_on(const Instruction *instruction, bool *holds_data)
{
    bool has_data = makes_data(instruction), has_changed = false;
    for (int i = result_count(instruction); i < instruction->count; i++)
        has_data |= holds_data[instruction->operands[i].slot];
    for (int i = 0; has_data && i < result_count(instruction); i++) {
        int slot = instruction->operands[i].slot;
        if (slot >= SLOT_FIRST_FREE && !holds_data[slot])
            holds_data[slot] = has_changed = true;
    }
    return has_changed;
}

void kernel_mark_indirect(Kernel *kernel)
{
    bool *holds_data = g_new0(bool, kernel->slot_count);
    GArray *instructions = kernel->instructions;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (guint i = 0; i < instructions->len; i++)
            has_changed |= pass_data_on(&g_array_index(instructions, Instruction, i), holds_data);
    }
    for (guint i = 0; i < instructions->len; i++) {
        Instruction *access = &g_array_index(instructions, Instruction, i);
        if (access->opcode == OP_LD || access->opcode == OP_ST)
            access->is_indirect = holds_data[access->operands[result_count(access)].slot];
    }
    g_free(holds_data);
}
