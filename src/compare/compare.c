/* Goes through the option table. Each row says which change widens, unless it is listed here. */
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "compare/internal.h"
#include "plan/isolation.h"

void add_excess(struct comparison *comparison, const char *place, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    must_allocate(vasprintf(&text, format, arguments) < 0 ? NULL : text);
    va_end(arguments);
    APPEND(&comparison->found, (struct excess){comparison->option, arena_copy(text), place});
    free(text);
}

void add_added(struct comparison *comparison, const struct entry *entry)
{
    add_excess(comparison, entry->origin.place, "%s = %s %s", comparison->option->name,
               entry->value, comparison->is_run ? "is not in it" : "was added");
}

void add_removed(struct comparison *comparison, const struct entry *entry)
{
    add_excess(comparison, NULL, "%s = %s %s", comparison->option->name, entry->value,
               comparison->is_run ? "is required" : "was removed");
}

static entries values_of(const struct grants *grants, const struct option *option)
{
    return option->kind == OPTION_SWITCH && !option_is_active(grants->spec, option)
               ? (entries){0}
               : option_values(grants->spec, option);
}

entries inner_values(const struct comparison *comparison)
{
    return values_of(comparison->inner, comparison->option);
}

entries outer_values(const struct comparison *comparison)
{
    return values_of(comparison->outer, comparison->option);
}

bool both_are_resolved(const struct comparison *comparison)
{
    return comparison->inner->workspace && comparison->outer->workspace;
}

static bool has_value(const entries *list, const char *value, bool as_globs)
{
    FOR_EACH(entry, list)
        if (equal(entry->value, value) || (as_globs && fnmatch(entry->value, value, 0) == 0))
            return true;
    return false;
}

/* A ceiling says what a run may have, so a run need not have all that it may. */
void compare_as_written(struct comparison *comparison)
{
    const struct option *option = comparison->option;
    entries is = inner_values(comparison), was = outer_values(comparison);
    bool may_drop =
        option->wider == WIDER_WITH_MORE ||
        (comparison->is_run && option->wider == WIDER_IF_CHANGED && option->kind == OPTION_LIST);
    FOR_EACH(entry, &is)
        if (option->wider != WIDER_WITH_LESS && !equal(entry->value, option->harmless) &&
            !has_value(&was, entry->value, comparison->is_run && equal(option->name, "export")))
            add_added(comparison, entry);
    FOR_EACH(entry, &was)
        if (!may_drop && !has_value(&is, entry->value, false))
            add_removed(comparison, entry);
}

static void compare_in_order(struct comparison *comparison)
{
    const struct option *option = comparison->option;
    struct entry is = option_values(comparison->inner->spec, option).items[0],
                 was = option_values(comparison->outer->spec, option).items[0];
    const char *order = option->tightest_first ?: option->argument;
    bool is_choice = option->kind == OPTION_CHOICE;
    int64_t ours = is_choice ? strstr(order, is.value) - order
                             : option_number(comparison->inner->spec, option);
    int64_t theirs = is_choice ? strstr(order, was.value) - order
                               : option_number(comparison->outer->spec, option);
    if (option->wider == WIDER_WITH_LESS ? ours >= theirs : ours <= theirs)
        return;
    if (comparison->is_run)
        add_excess(comparison, is.origin.place, "%s = %s is %s than its %s", option->name, is.value,
                   ours > theirs ? "more" : "less", was.value);
    else
        add_excess(comparison, is.origin.place, "%s %s from %s to %s", option->name,
                   is_choice || ours < theirs ? "went" : "grew", was.value, is.value);
}

/* Under a ceiling, auto means the strongest that this host has. */
static void compare_isolation(struct comparison *comparison)
{
    if (!comparison->is_run || comparison->outer->spec->isolation != ISOLATION_AUTO ||
        (comparison->inner->spec->isolation == ISOLATION_LANDLOCK && !host_forbids_namespaces()))
        compare_in_order(comparison);
}

/* Under limits = auto, only a limit that the user set stops a run on a host that can't hold it. */
static void compare_limit(struct comparison *comparison)
{
    const struct spec *is = comparison->inner->spec, *was = comparison->outer->spec;
    const char *name = comparison->option->name;
    size_t found = comparison->found.count;
    compare_in_order(comparison);
    if (!comparison->is_run && both_are_resolved(comparison) && comparison->found.count == found &&
        is->limits_mode == LIMITS_AUTO && option_is_active(was, comparison->option) &&
        spec_user_set(was, name) && !spec_user_set(is, name))
        add_excess(comparison, NULL,
                   "%s is left to a built-in profile, and so need not be enforced", name);
}

static void compare_undo(struct comparison *comparison)
{
    if (comparison->inner->spec->workspace_mode == WORKSPACE_WRITE)
        compare_as_written(comparison);
}

static void compare_archive(struct comparison *comparison)
{
    const struct spec *is = comparison->inner->spec, *was = comparison->outer->spec;
    if (was->archive_all && was->archive != ARCHIVE_NONE && is->archive == ARCHIVE_NONE)
        add_excess(comparison, spec_origin(is, "archive").place, "archive = none keeps no log");
    compare_in_order(comparison);
}

static void compare_ports(struct comparison *comparison)
{
    if (!comparison->outer->spec->host_network)
        compare_as_written(comparison);
}

static const struct {
    const char *options;
    void (*compare)(struct comparison *);
} by_meaning[] = {
    {" workspace ", compare_workspace},
    {" ro system-path offline-path ", compare_shown},
    {" rw ", compare_writable},
    {" hide unhide protect reserve toolchain ", compare_guards},
    {" rootfs export-to ", compare_folder},
    {" env ", compare_env},
    {" env-file ", compare_env_files},
    {" credential ", compare_credentials},
    {" allow-host ", compare_hosts},
    {" allow-url ", compare_urls},
    {" host-port publish ask-host ", compare_ports},
    {" seccomp ", compare_syscalls},
    {" policy ", compare_commands},
    {" redact-set ", compare_masking},
    {" schema ", compare_schema},
    {" ceiling ", compare_ceilings},
    {" secret-from approver ", compare_programs},
    {" isolation ", compare_isolation},
    {" cpus ", compare_limit},
    {" undo lock-protected ", compare_undo},
    {" archive ", compare_archive},
};

static bool is_left_to_the_caller(const struct comparison *comparison)
{
    entries values = inner_values(comparison);
    bool left = comparison->is_run && comparison->option->traits & CALLERS_CHOICE && values.count &&
                !spec_user_set(comparison->outer->spec, comparison->option->name);
    FOR_EACH(entry, &values)
        left &= origin_is_caller(entry->origin);
    return left;
}

/* A workflow often gives --export itself, and leaves the rest to the profile. */
static bool may_have_effect(const struct comparison *comparison)
{
    return option_has_what_it_needs(comparison->inner->spec, comparison->option) ||
           (!comparison->is_run && equal(comparison->option->needs, "export"));
}

static void compare_option(struct comparison *comparison)
{
    const struct option *option = comparison->option;
    for (size_t i = 0; i < COUNT(by_meaning); i++)
        if (strstr(by_meaning[i].options, arena_format(" %s ", option->name))) {
            by_meaning[i].compare(comparison);
            return;
        }
    if (option->kind >= OPTION_DURATION && option->kind <= OPTION_CHOICE)
        compare_in_order(comparison);
    else
        compare_as_written(comparison);
}

static excesses compare(struct comparison comparison)
{
    for (comparison.option = options; comparison.option->name; comparison.option++)
        if (comparison.option->wider != WIDER_NEVER && may_have_effect(&comparison) &&
            !is_left_to_the_caller(&comparison))
            compare_option(&comparison);
    compare_access(&comparison);
    return comparison.found;
}

excesses grants_beyond(const struct grants *inner, const struct grants *outer)
{
    return compare((struct comparison){inner, outer});
}

excesses run_beyond(const struct grants *run, const struct grants *ceiling)
{
    return compare((struct comparison){run, ceiling, .is_run = true});
}
