#include "seccomp/policy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/nearest.h"
#include "base/text.h"

#if defined(__x86_64__)
#define GO_ARCH "amd64"
#else
#define GO_ARCH "arm64"
#endif

struct word {
    const char *name;
    uint32_t value;
};

/* No tracer or agent is ever attached, and without one the kernel answers ENOSYS. */
static const struct word actions[] = {
    {"SCMP_ACT_ALLOW", SCMP_ACT_ALLOW},
    {"SCMP_ACT_ERRNO", SCMP_ACT_ERRNO(0)},
    {"SCMP_ACT_KILL", SCMP_ACT_KILL_THREAD},
    {"SCMP_ACT_KILL_THREAD", SCMP_ACT_KILL_THREAD},
    {"SCMP_ACT_KILL_PROCESS", SCMP_ACT_KILL_PROCESS},
    {"SCMP_ACT_TRAP", SCMP_ACT_TRAP},
    {"SCMP_ACT_LOG", SCMP_ACT_LOG},
    {"SCMP_ACT_TRACE", SCMP_ACT_ERRNO(ENOSYS)},
    {"SCMP_ACT_NOTIFY", SCMP_ACT_ERRNO(ENOSYS)},
    {0},
};

static const struct word operators[] = {
    {"SCMP_CMP_NE", SCMP_CMP_NE},
    {"SCMP_CMP_LT", SCMP_CMP_LT},
    {"SCMP_CMP_LE", SCMP_CMP_LE},
    {"SCMP_CMP_EQ", SCMP_CMP_EQ},
    {"SCMP_CMP_GE", SCMP_CMP_GE},
    {"SCMP_CMP_GT", SCMP_CMP_GT},
    {"SCMP_CMP_MASKED_EQ", SCMP_CMP_MASKED_EQ},
    {0},
};

static int read_word(json *object, const char *key, const struct word *words, uint32_t *value,
                     struct error *error)
{
    const char *text = json_get_text(object, key);
    strings names = {0};
    for (; words->name; words++) {
        if (equal(words->name, text)) {
            *value = words->value;
            return 0;
        }
        APPEND(&names, words->name);
    }
    if (!text)
        error_set(error, "\"%s\" is missing, or not a string", key);
    else
        error_set(error, "\"%s\" is not a known %s", text, key);
    return with_suggestion(error, text, &names, arena_format("use one of %s", join(&names, ", ")));
}

/* Leaves `number` alone if the key is absent. */
static int read_number(json *object, const char *key, uint64_t most, uint64_t *number,
                       struct error *error)
{
    json *value = json_get(object, key);
    if (!value)
        return 0;
    if (!json_object_is_type(value, json_type_int) || json_object_get_int64(value) < 0 ||
        json_object_get_uint64(value) > most) {
        error_set(error, "\"%s\" is %s", key, excerpt(json_line(value), 40));
        return with_hint(error, "give a whole number from 0 to %llu", (unsigned long long)most);
    }
    *number = json_object_get_uint64(value);
    return 0;
}

/* A misspelt key would drop a condition, and so allow more than was meant. */
static int check_keys(json *object, const char *known, struct error *error)
{
    if (!json_object_is_type(object, json_type_object))
        return fail(error, "expected an object in braces, not %s", excerpt(json_line(object), 40));
    strings keys = split(known, " ");
    json_object_object_foreach(object, key, value) {
        (void)value;
        if (strings_contain(&keys, key) || strchr("_$/#", key[0]) || equal(key, "comment"))
            continue;
        error_set(error, "unknown key \"%s\"", key);
        return with_suggestion(error, key, &keys,
                               arena_format("the keys here are %s", join(&keys, ", ")));
    }
    return 0;
}

static int check_list(json *object, const char *key, size_t most, struct error *error)
{
    json *value = json_get(object, key);
    if (value && !json_object_is_type(value, json_type_array)) {
        error_set(error, "\"%s\" is not a list", key);
        return with_hint(error, "put its value in [ ]");
    }
    return json_count(value) > most ? fail(error, "\"%s\" has over %zu items", key, most) : 0;
}

static int read_strings(json *object, const char *key, strings *list, struct error *error)
{
    if (check_list(object, key, POLICY_MOST_RULES, error) < 0)
        return -1;
    *list = json_strings(json_get(object, key));
    if (list->count != json_count(json_get(object, key)))
        return fail(error, "\"%s\" holds something that is not a string", key);
    return 0;
}

/* Podman's files name the errno, in `name_key`, beside its number. */
static int read_action(json *object, const char *key, const char *number_key, const char *name_key,
                       uint32_t *action, struct error *error)
{
    enum { HIGHEST_ERRNO = 4094 };
    uint64_t number = EPERM;
    const char *name = json_get_text(object, name_key);
    if (read_word(object, key, actions, action, error) < 0 ||
        read_number(object, number_key, HIGHEST_ERRNO, &number, error) < 0)
        return -1;
    if (name && *name) {
        for (number = 1; number < 256 && !equal(strerrorname_np((int)number), name);)
            number++;
        if (number == 256)
            return fail(error, "\"%s\" is not the name of an errno", name);
    }
    if (*action == SCMP_ACT_ERRNO(0))
        *action = SCMP_ACT_ERRNO(number);
    return 0;
}

static int read_condition(json *object, struct syscall_rule *rule, struct error *error)
{
    uint64_t index = 0, value = 0, second = 0;
    uint32_t op;
    if (check_keys(object, "index value valueTwo op", error) < 0 ||
        read_number(object, "index", 5, &index, error) < 0 ||
        read_number(object, "value", UINT64_MAX, &value, error) < 0 ||
        read_number(object, "valueTwo", UINT64_MAX, &second, error) < 0 ||
        read_word(object, "op", operators, &op, error) < 0)
        return -1;
    APPEND(&rule->conditions, (struct scmp_arg_cmp){(unsigned)index, op, value,
                                                    op == SCMP_CMP_MASKED_EQ ? second : 0});
    return 0;
}

/* Counts the tests of an "includes" or "excludes", and how many of them hold here. */
static int read_tests(json *object, int *tests, int *holding, struct error *error)
{
    strings caps, arches;
    if (!object)
        return 0;
    if (check_keys(object, "caps arches minKernel", error) < 0 ||
        read_strings(object, "caps", &caps, error) < 0 ||
        read_strings(object, "arches", &arches, error) < 0)
        return -1;
    *tests = (caps.count > 0) + (arches.count > 0);
    *holding = strings_contain(&arches, GO_ARCH);
    if (!json_get(object, "minKernel"))
        return 0;
    const char *kernel = json_get_text(object, "minKernel");
    char *dot = NULL;
    long major = kernel ? strtol(kernel, &dot, 10) : 0;
    if (major <= 0 || *dot != '.')
        return fail(error, "\"minKernel\" is not a version such as \"5.12\"");
    ++*tests;
    *holding += kernel_at_least((int)major, (int)strtol(dot + 1, NULL, 10));
    return 0;
}

static int read_rule(json *object, struct syscall_rule *rule, struct error *error)
{
    int includes = 0, included = 0, excludes = 0, excluded = 0;
    if (check_keys(object, "names name action args errnoRet errno includes excludes", error) < 0 ||
        read_strings(object, "names", &rule->names, error) < 0 ||
        read_action(object, "action", "errnoRet", "errno", &rule->action, error) < 0 ||
        check_list(object, "args", POLICY_MOST_CONDITIONS, error) < 0 ||
        read_tests(json_get(object, "includes"), &includes, &included, error) < 0 ||
        read_tests(json_get(object, "excludes"), &excludes, &excluded, error) < 0)
        return -1;
    if (json_get_text(object, "name"))
        APPEND(&rule->names, arena_copy(json_get_text(object, "name")));
    else if (!json_get(object, "names"))
        return fail(error, "the rule has no \"names\"");
    rule->applies = included == includes && !excluded;
    json *conditions = json_get(object, "args");
    for (size_t i = 0; i < json_count(conditions); i++)
        if (read_condition(json_at(conditions, i), rule, error) < 0)
            return -1;
    return 0;
}

int syscall_policy_parse(const char *label, const char *text, struct syscall_policy *policy,
                         struct error *error)
{
    AUTO_JSON *root = NULL;
    *policy = (struct syscall_policy){.label = label, .text = text};
    if (json_parse(text, strlen(text), &root, error) < 0)
        return with_place(error, "%s", label);
    if (check_keys(root,
                   "defaultAction defaultErrnoRet defaultErrno architectures archMap flags "
                   "listenerPath listenerMetadata syscalls",
                   error) < 0 ||
        read_action(root, "defaultAction", "defaultErrnoRet", "defaultErrno",
                    &policy->default_action, error) < 0 ||
        check_list(root, "syscalls", POLICY_MOST_RULES, error) < 0)
        return with_place(error, "%s", label);
    json *rules = json_get(root, "syscalls");
    line_numbers lines = json_item_lines(text, "syscalls");
    for (size_t i = 0; i < json_count(rules); i++) {
        struct syscall_rule rule = {.line = i < lines.count ? lines.items[i] : 1};
        if (read_rule(json_at(rules, i), &rule, error) < 0)
            return with_place(error, "%s: line %d: syscalls[%zu]", label, rule.line, i);
        APPEND(&policy->rules, rule);
    }
    return 0;
}

bool rule_is_any_of(const struct syscall_rule *rule)
{
    unsigned seen = 0;
    FOR_EACH(condition, &rule->conditions) {
        if (seen & 1U << condition->arg)
            return true;
        seen |= 1U << condition->arg;
    }
    return false;
}

int syscall_number(const char *name)
{
    return seccomp_syscall_resolve_name(name);
}

const char *syscall_name(int number)
{
    /* Remembered, because a command can make the supervisor ask without end. */
    static const char *names[SYSCALL_NUMBERS];
    if (number < 0 || number >= (int)COUNT(names))
        return "unknown";
    if (!names[number]) {
        char *found = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
        names[number] = found ?: "unknown";
    }
    return names[number];
}
