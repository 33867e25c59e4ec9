#include "native/unwind.h"

#include "base/clock.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_FRAMES = 1 << 20,
    MAX_DETOURS = 16,        /* steps that do not lead up the stack, as from a signal handler's own */
    SEARCH_REACH = 64 << 10, /* bytes of stack */
    ALLOCA_REACH = 4096,     /* bytes of code before the PC */
};

struct walk {
    struct code_map *map;
    const struct snapshot *stack;
    const struct unwind_helper *helper;
    struct register_set registers; /* of the frame at hand */
    struct native_frame *frame;
    bool caller_interrupted;
    bool needs_names;
};

/* `callee` is 0 for an indirect call, and for the return from a signal handler. */
static bool follows_call(struct walk *walk, uint64_t address, uint64_t *callee)
{
    uint8_t code[ARCH_LONGEST_CALL] = {0};
    size_t on_page = MIN(address % ARCH_PAGE_SIZE, sizeof code); /* the page before may be unmapped */
    struct site *site;

    *callee = 0;
    if ((code_map_read(walk->map, address - sizeof code, code, sizeof code) != sizeof code &&
         !code_map_read(walk->map, address - on_page, code + sizeof code - on_page, on_page)) ||
        code_map_find(walk->map, address - 1, &site) == CODE_NONE)
        return false;
    return (site && site->row.signal) || arch_decode_call(code, address, callee);
}

static void note_saved(struct native_frame *frame, const struct unwind_rule *rule)
{
    for (int i = 0; i < ARCH_PRESERVED_COUNT; i++)
        frame->saved_count += rule->saved_at[i] != 0;
}

static bool step_if_plausible(struct walk *walk, const struct unwind_rule *rule)
{
    struct register_set caller = walk->registers;
    uint64_t callee;

    if (!cfi_apply_rule(rule, walk->stack, &caller) || caller.value[ARCH_SP] <= walk->frame->sp ||
        !follows_call(walk, caller.value[ARCH_PC], &callee))
        return false;
    walk->registers = caller;
    note_saved(walk->frame, rule);
    return true;
}

static bool step_at_edge(struct walk *walk, bool (*read_rule)(const uint8_t *, size_t, struct unwind_rule *))
{
    uint8_t code[64];
    struct unwind_rule rule;

    return walk->frame->interrupted &&
           read_rule(code, code_map_read(walk->map, walk->frame->pc, code, sizeof code), &rule) &&
           step_if_plausible(walk, &rule);
}

static bool read_prologue(struct walk *walk, uint64_t function, struct prologue *prologue)
{
    uint8_t code[ARCH_CODE_WINDOW];
    size_t size = code_map_read(walk->map, function, code, MIN(walk->frame->pc - function, sizeof code));

    return arch_analyze_prologue(code, size, prologue);
}

static bool has_fixed_size(struct walk *walk, uint64_t function, const struct prologue *prologue)
{
    uint8_t code[ALLOCA_REACH];
    size_t size = MIN(walk->frame->pc - function, sizeof code);

    return prologue->is_whole && !prologue->size_varies &&
           !arch_may_vary_frame(code, code_map_read(walk->map, walk->frame->pc - size, code, size));
}

/* Directly, or through the linker's stub. */
static bool leads_to(struct walk *walk, uint64_t callee, uint64_t function)
{
    uint8_t code[16];
    uint64_t pointer = arch_stub_pointer(code, code_map_read(walk->map, callee, code, sizeof code), callee);

    if (pointer)
        code_map_read(walk->map, pointer, (uint8_t *)&callee, sizeof callee);
    return callee == function;
}

static bool is_mapped_code(const struct walk *walk, uint64_t address)
{
    const struct mapping *mapping = maps_find(code_map_maps(walk->map), address);

    return mapping && mapping->executable;
}

static bool returns_into(struct walk *walk, uint64_t address, uint64_t function)
{
    struct site *site;

    return code_map_find(walk->map, address - 1, &site) == CODE_IN_OBJECT &&
           address - 1 - site->address + site->function == function;
}

/* libffi copies its return address up the stack, and its rule is about the copy. */
static bool leaves_room(const struct walk *walk, const struct unwind_rule *rule, uint64_t slot)
{
    int32_t frame_pointer_at = rule->saved_at[0];

    return !frame_pointer_at || slot - rule->return_at + frame_pointer_at >= walk->frame->sp;
}

/* A stack is littered with old return addresses. One counts only if it is exactly where the prologue puts
 * it, or if it follows a call of this very function and cannot be that of an activation further out.
 * Returns its slot, or 0. */
static uint64_t search_return_address(struct walk *walk, const struct unwind_rule *rule, uint64_t function)
{
    struct prologue prologue;
    uint64_t word, callee;
    bool passed_one = false;

    read_prologue(walk, function, &prologue);

    uint64_t expected = walk->frame->sp + prologue.size - WORD;
    for (uint64_t slot = expected; slot < expected + SEARCH_REACH && snapshot_word(walk->stack, slot, &word);
         slot += WORD) {
        if ((slot != expected && !is_mapped_code(walk, word)) || !leaves_room(walk, rule, slot) ||
            !follows_call(walk, word, &callee))
            continue;
        if (leads_to(walk, callee, function) ||
            (slot == expected && has_fixed_size(walk, function, &prologue)))
            return slot;
        if (passed_one && returns_into(walk, word, function))
            break;
        passed_one = true;
    }
    return 0;
}

/* The kernel tells only the PC and SP of a sleeping thread. */
static enum found_by step_by_search(struct walk *walk, const struct unwind_rule *rule, uint64_t function)
{
    /* By its rule the frame is set up, whatever the next instructions look like. */
    if (step_at_edge(walk, arch_rule_in_epilogue))
        return FOUND_BY_CODE;
    if (!function || arch_realigns_through(rule->cfa_register))
        return FOUND_NOTHING;

    uint64_t slot = search_return_address(walk, rule, function);
    if (!slot)
        return FOUND_NOTHING;
    register_put(&walk->registers, rule->cfa_register, slot - rule->return_at - rule->cfa_offset);
    return step_if_plausible(walk, rule) ? FOUND_BY_SEARCH : FOUND_NOTHING;
}

static bool step_by_libunwind(struct walk *walk, const struct cfi_row *row, uint64_t bias)
{
    struct register_set caller = walk->registers;
    uint64_t callee;

    if (!cfi_apply_slowly(row, native_frame_address(walk->frame) - bias, bias, walk->stack, &caller) ||
        !(row->signal || follows_call(walk, caller.value[ARCH_PC], &callee)))
        return false;
    walk->registers = caller;
    walk->caller_interrupted = row->signal;
    note_saved(walk->frame, &row->rule);
    return true;
}

static enum found_by step_by_row(struct walk *walk, const struct cfi_row *row, uint64_t bias,
                                 uint64_t function)
{
    if (row->kind != ROW_PLAIN)
        return row->kind == ROW_SLOW && step_by_libunwind(walk, row, bias) ? FOUND_BY_LIBUNWIND
                                                                           : FOUND_NOTHING;
    if (!register_known(&walk->registers, row->rule.cfa_register))
        return step_by_search(walk, &row->rule, function);
    if (!cfi_apply_rule(&row->rule, walk->stack, &walk->registers))
        return FOUND_NOTHING;
    note_saved(walk->frame, &row->rule);
    return FOUND_BY_CFI;
}

/* `function` is 0 if unknown. Where it is known, so is whether the code keeps a frame pointer. */
static enum found_by step_by_code(struct walk *walk, uint64_t function)
{
    struct prologue prologue;

    if (step_at_edge(walk, arch_rule_at_edge))
        return FOUND_BY_CODE;
    if (!function)
        return step_if_plausible(walk, &arch_frame_pointer_rule) ? FOUND_BY_FRAME_POINTER : FOUND_NOTHING;
    if (!read_prologue(walk, function, &prologue))
        return FOUND_NOTHING;
    if (!register_known(&walk->registers, prologue.rule.cfa_register))
        return step_by_search(walk, &prologue.rule, function);
    return step_if_plausible(walk, &prologue.rule) ? FOUND_BY_CODE : FOUND_NOTHING;
}

static enum found_by step_in_object(struct walk *walk, struct site *site)
{
    uint64_t bias = native_frame_address(walk->frame) - site->address;
    struct symbol symbol;

    if (site->row.kind != ROW_NONE)
        return step_by_row(walk, &site->row, bias, site->function ? bias + site->function : 0);
    if (site_find_symbol(site, &symbol))
        return step_by_code(walk, symbol.start ? bias + symbol.start : 0);
    walk->needs_names = true;
    return FOUND_NOTHING;
}

/* A stub may be the first or last thing in its mapping. */
static bool step_in_trampoline(struct walk *walk)
{
    uint8_t code[2 * ARCH_TRAMPOLINE_REACH] = {0};
    uint64_t pc = walk->frame->pc;
    size_t before = MIN(ARCH_TRAMPOLINE_REACH, pc % ARCH_PAGE_SIZE);
    struct unwind_rule rule;

    if (!code_map_read(walk->map, pc - ARCH_TRAMPOLINE_REACH, code, sizeof code))
        code_map_read(walk->map, pc - before, code + ARCH_TRAMPOLINE_REACH - before,
                      before + ARCH_TRAMPOLINE_REACH);
    return arch_rule_in_trampoline(code, &rule) && cfi_apply_rule(&rule, walk->stack, &walk->registers);
}

/* An interpreter that a JIT generates, like the JVM's, pushes a return address and jumps. */
static enum found_by step_by_chain(struct walk *walk)
{
    struct register_set caller = walk->registers;
    struct site *site;

    if (step_if_plausible(walk, &arch_frame_pointer_rule))
        return FOUND_BY_FRAME_POINTER;
    if (!cfi_apply_rule(&arch_frame_pointer_rule, walk->stack, &caller) ||
        caller.value[ARCH_SP] <= walk->frame->sp ||
        code_map_find(walk->map, caller.value[ARCH_PC], &site) != CODE_GENERATED)
        return FOUND_NOTHING;
    walk->registers = caller;
    return FOUND_BY_FRAME_POINTER;
}

/* Checks may come before the entry, as in the JVM. Reading those as the prologue finds no frame, and then
 * takes whatever old return address tops the stack. */
static enum found_by step_from_doubtful(struct walk *walk, uint64_t start)
{
    uint8_t code[ARCH_CODE_WINDOW];
    size_t size = code_map_read(walk->map, start, code, MIN(walk->frame->pc - start, sizeof code));
    struct prologue prologue;

    if (step_at_edge(walk, arch_rule_at_edge))
        return FOUND_BY_CODE;
    if (arch_analyze_prologue(code, size, &prologue) && prologue.size == WORD && !prologue.is_whole) {
        size_t entry = arch_find_entry(code, size);

        if (!entry && (size == sizeof code || !walk->frame->interrupted))
            return step_by_chain(walk);
        start += entry;
    }

    enum found_by found_by = step_by_code(walk, start);
    return found_by ? found_by : step_by_chain(walk);
}

static enum found_by step_in_generated_code(struct walk *walk)
{
    struct unwind_hint hint = {0};

    if (step_in_trampoline(walk))
        return FOUND_BY_TRAMPOLINE;
    if (walk->helper)
        walk->helper->describe(walk->helper->context, walk->frame, walk->stack, &hint);
    if (hint.cfi) {
        struct cfi_row row = cfi_find_row(hint.cfi, native_frame_address(walk->frame));
        enum found_by found_by = step_by_row(walk, &row, 0, hint.function);

        if (found_by)
            return found_by;
    }
    if (hint.has_rule && step_if_plausible(walk, &hint.rule))
        return FOUND_BY_RULE;
    if (hint.function && hint.function_is_doubtful)
        return step_from_doubtful(walk, hint.function);
    return step_by_code(walk, hint.function);
}

static bool is_outermost(struct walk *walk, const struct site *site)
{
    uint8_t code[2 * ARCH_CLONE_REACH];

    if (site->row.kind != ROW_NONE || !walk->frame->interrupted || !site->object->starts_threads)
        return site->row.kind == ROW_OUTERMOST;
    return code_map_read(walk->map, walk->frame->pc - ARCH_CLONE_REACH, code, sizeof code) == sizeof code &&
           arch_is_newborn(code, &walk->registers);
}

/* Greenlets take turns on one stack. What lies above the frame that began one is another's. */
static bool begins_greenlet(struct walk *walk, struct site *site)
{
    struct symbol symbol;

    if (!site->object->has_greenlets)
        return false;
    walk->needs_names = !site_find_symbol(site, &symbol);
    return symbol.name && strstr(symbol.name, "g_initialstub");
}

static struct native_frame *add_frame(GArray *frames, const struct walk *walk, struct site *site)
{
    const struct register_set *registers = &walk->registers;

    g_array_set_size(frames, frames->len + 1);

    struct native_frame *frame = &g_array_index(frames, struct native_frame, frames->len - 1);
    *frame = (struct native_frame){.pc = registers->value[ARCH_PC],
                                   .sp = registers->value[ARCH_SP],
                                   .site = site,
                                   .interrupted = walk->caller_interrupted};
    for (int i = 0; i < ARCH_PRESERVED_COUNT; i++)
        if (register_known(registers, arch_preserved[i]))
            frame->preserved[i] = registers->value[arch_preserved[i]];
        else
            frame->preserved_lost = true;
    return frame;
}

static enum unwind_result walk_stack(struct walk walk, GArray *frames)
{
    g_array_set_size(frames, 0);
    for (int detours = 0; frames->len < MAX_FRAMES;) {
        struct site *site;

        if (code_map_find(walk.map, walk.registers.value[ARCH_PC] - !walk.caller_interrupted, &site) ==
            CODE_NONE)
            break;

        struct native_frame *frame = walk.frame = add_frame(frames, &walk, site);
        if (site && (is_outermost(&walk, site) || begins_greenlet(&walk, site)))
            return UNWIND_COMPLETE;
        if (walk.needs_names)
            break;
        walk.caller_interrupted = false;

        enum found_by found_by = site ? step_in_object(&walk, site) : step_in_generated_code(&walk);
        uint64_t cfa = walk.registers.value[ARCH_SP];
        /* Only vfork, which keeps its return address in a register, has a frame of no size. */
        if (!found_by || (cfa < frame->sp + !frame->interrupted && !walk.caller_interrupted))
            break;
        detours += cfa < frame->sp + WORD ||
                   (cfa - walk.stack->start > walk.stack->size && !snapshot_in_handler(walk.stack, cfa));
        if (detours > MAX_DETOURS)
            break;
        frame->found_by = found_by;
        frame->cfa = cfa;
    }
    return walk.needs_names ? UNWIND_NEEDS_NAMES : UNWIND_FAILED;
}

/* What lies above the outermost frame, such as the environment, need not be copied again. */
static void learn_extent(struct code_map *map, struct snapshot *stack, const GArray *frames, bool complete)
{
    const struct native_frame *last =
        complete ? &g_array_index(frames, struct native_frame, frames->len - 1) : NULL;
    uint64_t end = !last ? 0 : last->site->object->has_greenlets ? stack->top : last->sp;

    if (!stack->top || !complete)
        code_map_refresh(map, stack->top ? NS_PER_S : 20 * NS_PER_MS);
    stack->top = end > stack->start && end <= stack->top ? end : 0;
}

enum unwind_result unwind(struct code_map *map, struct snapshot *stack, const struct unwind_helper *helper,
                          GArray *frames)
{
    struct walk start = {.map = map,
                         .stack = stack,
                         .helper = helper,
                         .registers = stack->registers,
                         .caller_interrupted = true};
    enum unwind_result result = walk_stack(start, frames);

    if (!code_map_confirm(map)) {
        result = walk_stack(start, frames);
        code_map_confirm(map);
    }
    learn_extent(map, stack, frames, result == UNWIND_COMPLETE);
    return result;
}
