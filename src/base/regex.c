#include "base/regex.h"
#include "base/mask.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MATCH_LIMIT = 200000,
    HEAP_LIMIT_KIB = 4096,
    MOST_GROUPS = 16,
    WORTH_COMPILING = 2048,
    JIT_STACK = 1 << 20
};

struct regex {
    pcre2_code *code;
    struct regex *older;
    size_t bytes_searched;
};

static struct regex *newest;
static pcre2_match_data *groups;
static pcre2_match_context *bounds;

static void prepare(void)
{
    groups = must_allocate(pcre2_match_data_create(MOST_GROUPS, NULL));
    bounds = must_allocate(pcre2_match_context_create(NULL));
    pcre2_set_match_limit(bounds, MATCH_LIMIT);
    pcre2_set_heap_limit(bounds, HEAP_LIMIT_KIB);
}

/* It may fail, harmlessly. */
static void compile_to_machine_code(struct regex *regex)
{
    static pcre2_jit_stack *stack;
    if (!stack)
        stack = pcre2_jit_stack_create(JIT_STACK / 32, JIT_STACK, NULL);
    pcre2_jit_stack_assign(bounds, NULL, stack);
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE);
}

bool regex_is_valid(const char *pattern)
{
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &(int){0}, &(size_t){0}, NULL);
    bool valid = code != NULL;
    pcre2_code_free(code);
    return valid;
}

struct regex *regex_compile(const char *pattern, unsigned flags, struct error *error)
{
    uint32_t options = (flags & REGEX_UTF8 ? PCRE2_UTF | PCRE2_MATCH_INVALID_UTF : 0) |
                       (flags & REGEX_DOLLAR_AT_END_ONLY ? PCRE2_DOLLAR_ENDONLY : 0);
    int cause;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &cause, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(cause, reason, sizeof reason);
        error_set(error, "\"%s\" is not a valid pattern: %s, at character %zu",
                  excerpt(pattern, 80), (char *)reason, offset);
        error_hint(error,
                   "write it as PCRE2 does, with \\ before any of ()[]{}.*+?|^$ that means itself");
        return NULL;
    }
    if (!groups)
        prepare();
    struct regex *regex = must_allocate(malloc(sizeof *regex));
    *regex = (struct regex){code, newest};
    return newest = regex;
}

enum regex_outcome regex_find(struct regex *regex, const char *text, size_t size, size_t from,
                              struct regex_match *match)
{
    /* Compiling to machine code pays only for a pattern in steady use. */
    if (regex->bytes_searched < WORTH_COMPILING &&
        (regex->bytes_searched += size - from + 1) >= WORTH_COMPILING)
        compile_to_machine_code(regex);
    int count = pcre2_match(regex->code, (PCRE2_SPTR)text, size, from, 0, groups, bounds);
    if (count < 0)
        return count == PCRE2_ERROR_NOMATCH ? REGEX_NO_MATCH : REGEX_GAVE_UP;
    if (!match)
        return REGEX_MATCH;
    const size_t *offsets = pcre2_get_ovector_pointer(groups);
    match->whole = match->first_group = (struct span){offsets[0], offsets[1]};
    for (size_t group = (size_t)count; group-- > 1;)
        if (offsets[2 * group] != PCRE2_UNSET)
            match->first_group = (struct span){offsets[2 * group], offsets[2 * group + 1]};
    return REGEX_MATCH;
}

size_t regex_open_match(struct regex *regex, const char *text, size_t size)
{
    const size_t *offsets = pcre2_get_ovector_pointer(groups);
    for (size_t from = 0; from < size; from = MAX(offsets[1], from + 1)) {
        int count = pcre2_match(regex->code, (PCRE2_SPTR)text, size, from, PCRE2_PARTIAL_HARD,
                                groups, bounds);
        if (count < 0)
            return count == PCRE2_ERROR_PARTIAL   ? offsets[0]
                   : count == PCRE2_ERROR_NOMATCH ? size
                                                  : 0;
    }
    return size;
}
