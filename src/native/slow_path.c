#include "native/slow_path.h"

#include <glib.h>
#include <libunwind-ptrace.h>

/* Exported for libunwind-ptrace and other remote unwinders, but in no public header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *index, unw_proc_info_t *info,
                        int need_unwind_info, void *data);

/* A JIT's table has no index, so libunwind is shown one with a single entry: the FDE at the index's base
 * covers all from the lowest offset up. No process has this address. */
#define INDEX_ADDRESS (UINT64_C(1) << 63)
static const int32_t only_entry[] = {INT32_MIN, 0};

enum {
    MAX_READS = 1 << 20 /* for one step, as an expression can loop. Each byte of a table is one read. */
};

struct slow_path {
    struct eh_frame table;
    unw_addr_space_t space;
    uint64_t cached_bias;
};

/* What the accessors see. */
struct moment {
    const struct eh_frame *table;
    const struct slow_step *step;
    const struct snapshot *stack;
    struct register_set registers;
    bool searching;
    int reads;
};

/* libunwind reads aligned words, which may reach past either end. */
static bool table_word(const struct eh_frame *table, uint64_t address, unw_word_t *word)
{
    bool touches = false;

    *word = 0;
    for (size_t i = 0; i < sizeof *word; i++) {
        uint64_t offset = address + i - table->address;

        if (offset < table->size) {
            ((uint8_t *)word)[i] = table->bytes[offset];
            touches = true;
        }
    }
    return touches;
}

/* The rest of the target's memory has moved on since the snapshot, so no rule may depend on it. The search
 * also follows an FDE's pointers to exception handlers, which are of no use here and read as 0. */
static int access_mem(G_GNUC_UNUSED unw_addr_space_t space, unw_word_t address, unw_word_t *word, int write,
                      void *data)
{
    struct moment *moment = data;

    if (write || ++moment->reads > MAX_READS)
        return -UNW_EINVAL;
    if (address == INDEX_ADDRESS) {
        memcpy(word, only_entry, sizeof *word);
        return 0;
    }
    return snapshot_word(moment->stack, address, word) ||
                   table_word(moment->table, address - moment->step->bias, word) || moment->searching
               ? 0
               : -UNW_EINVAL;
}

/* libunwind numbers registers as DWARF does. */
static int access_reg(G_GNUC_UNUSED unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
                      void *data)
{
    const struct moment *moment = data;

    if (write || !register_known(&moment->registers, number))
        return -UNW_EBADREG;
    *value = moment->registers.value[number];
    return 0;
}

/* libunwind-ptrace's own would open whatever path the target's maps name. Never returns UNW_ENOINFO: on that,
 * and on no other error, unw_step() guesses from the frame pointer. */
static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info, int need_unwind_info,
                          void *data)
{
    struct moment *moment = data;
    bool found = false;

    moment->searching = true;
    for (size_t i = 0; i < moment->step->description_count && !found; i++) {
        unw_dyn_info_t index = {
            .end_ip = UINT64_MAX,
            .format = UNW_INFO_FORMAT_REMOTE_TABLE,
            .u.rti = {.segbase = moment->step->bias + moment->step->descriptions[i],
                      .table_data = INDEX_ADDRESS,
                      .table_len = 1},
        };

        /* Unwind information is allocated even for the wrong FDE, so look first. */
        moment->reads = 0;
        found = search_unwind_table(space, pc, &index, info, false, data) == 0 &&
                search_unwind_table(space, pc, &index, info, need_unwind_info, data) == 0;
    }
    moment->searching = false;
    return found ? 0 : -UNW_EINVAL;
}

struct slow_path *slow_path_new(struct eh_frame table)
{
    struct slow_path *path = g_new0(struct slow_path, 1);
    unw_accessors_t accessors = _UPT_accessors;

    accessors.access_mem = access_mem;
    accessors.access_reg = access_reg;
    accessors.find_proc_info = find_proc_info;
    /* A step needs none of these, and they would take our data for theirs. */
    accessors.access_fpreg = NULL;
    accessors.resume = NULL;
    accessors.get_proc_name = NULL;
    path->table = table;
    path->space = unw_create_addr_space(&accessors, 0);
    if (!path->space)
        g_error("out of memory");
    unw_set_caching_policy(path->space, UNW_CACHE_GLOBAL);
    return path;
}

void slow_path_free(struct slow_path *path)
{
    unw_destroy_addr_space(path->space);
    g_free(path);
}

/* unw_get_reg() gives the CFA for the stack pointer, whatever the rule says, as in longjmp(). */
static bool find_kept_sp(unw_cursor_t *cursor, struct moment *moment, unw_word_t *sp)
{
    unw_save_loc_t place;

    if (unw_get_save_loc(cursor, UNW_REG_SP, &place) != 0)
        return false;
    if (place.type == UNW_SLT_REG)
        return access_reg(NULL, place.u.regnum, sp, false, moment) == 0;
    return place.type == UNW_SLT_MEMORY && snapshot_word(moment->stack, place.u.addr, sp);
}

bool slow_path_step(struct slow_path *path, const struct slow_step *step, const struct snapshot *stack,
                    struct register_set *set)
{
    struct moment moment = {.table = &path->table, .step = step, .stack = stack, .registers = *set};
    struct register_set caller = {0};
    unw_cursor_t cursor;
    unw_word_t value;

    if (path->cached_bias != step->bias)
        unw_flush_cache(path->space, 0, 0);
    path->cached_bias = step->bias;
    /* A new cursor takes its PC for the next instruction, never for a return address. */
    register_put(&moment.registers, ARCH_PC, step->bias + step->address);
    if (unw_init_remote(&cursor, path->space, &moment) != 0 || unw_step(&cursor) <= 0)
        return false;
    for (int number = 0; number < ARCH_REGISTER_COUNT; number++) {
        bool survives = step->signal || number == ARCH_PC || number == ARCH_SP ||
                        memchr(arch_preserved, number, ARCH_PRESERVED_COUNT);

        if (survives && unw_get_reg(&cursor, number, &value) == 0)
            register_put(&caller, number, value);
    }
    if (step->sp_is_kept && !find_kept_sp(&cursor, &moment, &caller.value[ARCH_SP]))
        return false;
    *set = caller;
    return true;
}
