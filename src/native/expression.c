#include "native/expression.h"

#include <dwarf.h>

enum {
    MAX_OPERANDS = 16
};

static bool from_register(const struct register_set *set, uint64_t number, uint64_t offset, uint64_t *value)
{
    if (!register_known(set, number))
        return false;
    *value = set->value[number] + offset;
    return true;
}

/* The operations that take no operand. */
static bool produce(const Dwarf_Op *op, const struct expression_context *context, uint64_t *value)
{
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        *value = op->atom - DW_OP_lit0;
        return true;
    case DW_OP_const1u ... DW_OP_consts:
        *value = op->number;
        return true;
    case DW_OP_call_frame_cfa:
        *value = context->cfa;
        return true;
    case DW_OP_breg0 ... DW_OP_breg31:
        return from_register(context->registers, op->atom - DW_OP_breg0, op->number, value);
    case DW_OP_bregx:
        return from_register(context->registers, op->number, op->number2, value);
    default:
        return false;
    }
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left = right < 64 ? *left << right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

bool expression_value(const Dwarf_Op *ops, size_t count, const struct expression_context *context,
                      uint64_t *value)
{
    uint64_t operands[MAX_OPERANDS];
    size_t depth = 0;

    for (size_t i = 0; i < count; i++) {
        const Dwarf_Op *op = &ops[i];

        if (depth < MAX_OPERANDS && produce(op, context, &operands[depth])) {
            depth++;
        } else if (depth > 0 && op->atom == DW_OP_plus_uconst) {
            operands[depth - 1] += op->number;
        } else if (depth > 0 && op->atom == DW_OP_deref) {
            if (!snapshot_word(context->stack, operands[depth - 1], &operands[depth - 1]))
                return false;
        } else if (depth > 1 &&
                   (op->atom == DW_OP_drop || combine(op->atom, &operands[depth - 2], operands[depth - 1]))) {
            depth--;
        } else {
            return false;
        }
    }
    if (depth)
        *value = operands[depth - 1];
    return depth > 0;
}

bool expression_content(const Dwarf_Op *ops, size_t count, const struct expression_context *context,
                        uint64_t *value)
{
    uint64_t address;

    if (count == 1 && ops->atom == DW_OP_regx)
        return from_register(context->registers, ops->number, 0, value);
    if (count > 0 && ops[count - 1].atom == DW_OP_stack_value)
        return expression_value(ops, count - 1, context, value);
    return expression_value(ops, count, context, &address) && snapshot_word(context->stack, address, value);
}
