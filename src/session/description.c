/*
 * The terms of a session: what all of its runs must agree in. Hidden and protected paths come and
 * go with the workspace's files, so only their options are terms (see sandbox/guards.c).
 */
#include "session/description.h"

#include <inttypes.h>

#include "base/encode.h"
#include "base/escape.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "compare/compare.h"

/* A tag is an option's name, or starts with one of these. */
enum { TAG_PATH = '/', TAG_HIDDEN = '-', TAG_SAME = '=' };
enum { MOST_NAMED = 4 };

#define SYSTEM_PATHS "=list of system paths"

static void add_term(strings *terms, const char *tag, const char *value)
{
    APPEND(terms, tag);
    APPEND(terms, value);
}

static bool is_shared(const struct option *option)
{
    return option->wider != WIDER_NEVER && !(option->traits & PER_COMMAND);
}

static const char *digest(const void *bytes, size_t size)
{
    return arena_format("%" PRIx64, quick_hash(bytes, size));
}

static const char *system_paths_digest(const struct spec *spec)
{
    strings paths = {0};
    FOR_EACH(entry, &spec->system_paths)
        APPEND(&paths, entry->value);
    FOR_EACH(entry, &spec->offline_paths)
        APPEND(&paths, entry->value);
    const char *text = join(&paths, "\n");
    return digest(text, strlen(text));
}

/* These come first, and their tags say what differs. */
static void add_plain_terms(strings *terms, const struct plan *plan)
{
    const struct grants *grants = plan->grants;
    const char *programs = join(&plan->executables, "\n");
    add_term(terms, "=name", spec_session_name(grants->spec));
    add_term(terms, "=workspace", grants->workspace);
    add_term(terms, "=home folder", grants->home);
    add_term(terms, "=stage", spec_stage_name(grants->spec) ?: "");
    add_term(terms, "=list of allowed syscalls",
             digest(grants->syscalls.items, grants->syscalls.count * sizeof(struct sock_filter)));
    add_term(terms, SYSTEM_PATHS, system_paths_digest(grants->spec));
    add_term(terms, "=list of allowed programs", digest(programs, strlen(programs)));
}

/* Landlock can't hide one more in a jail that runs. */
static bool is_hidden_by_rules(const struct plan *plan, const struct path_grant *grant)
{
    return plan_is_landlock(plan) && grant->kind == GRANT_HIDDEN &&
           plan_access(plan, grant->path) < PATH_READ;
}

static strings terms_of(const struct plan *plan)
{
    strings terms = {0};
    add_plain_terms(&terms, plan);
    for (const struct option *option = options; option->name; option++) {
        entries values =
            is_shared(option) ? option_values(plan->grants->spec, option) : (entries){0};
        FOR_EACH(entry, &values)
            add_term(&terms, option->name, entry->value);
    }
    FOR_EACH(grant, &plan->grants->paths) {
        char tag[] = {TAG_PATH, (char)('0' + grant->kind), (char)('0' + grant->writable),
                      (char)('0' + grant->rank), '\0'};
        if (grant->rank < RANK_PROTECT)
            add_term(&terms, arena_copy(tag), grant->path);
        else if (is_hidden_by_rules(plan, grant))
            add_term(&terms, "-", grant->path);
    }
    return terms;
}

strings describe_session(const struct sandbox *sandbox, const strings *told)
{
    const struct plan *plan = sandbox->plan;
    strings words = {0}, terms = terms_of(plan);
    APPEND(&words, spec_session_name(plan->grants->spec));
    APPEND(&words, plan->grants->workspace);
    APPEND(&words, format_time(wall_clock_us() / 1000));
    APPEND(&words, option_choice("isolation", plan->grants->spec->isolation));
    APPEND(&words, plan->private_folder ?: "");
    APPEND(&words, join(sandbox->notices, "\n"));
    APPEND(&words, join(told, "\n"));
    APPEND(&words, spec_holds_changes(plan->grants->spec) ? "yes" : "");
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        APPEND(&words, format_count(sandbox->limits.of[kind].by));
    APPEND_ALL(&words, &terms);
    return words;
}

static void set_option(struct spec *spec, const char *name, const char *value)
{
    struct setting setting = {.value = value, .folder = "/"};
    struct error ignored; /* of an option that only another version has */
    if (option_find(name, "", &setting, &ignored) == 0)
        option_apply(spec, &setting, &ignored);
}

/* What is not a term is taken from `own`. */
static struct grants grants_from(const strings *terms, const struct spec *own)
{
    struct spec *spec = arena_alloc(sizeof *spec);
    struct grants grants = {spec};
    *spec = *own;
    spec->notices = (strings){0};
    for (const struct option *option = options; option->name; option++)
        if (is_shared(option) && (option->kind == OPTION_LIST || option->kind == OPTION_TEXT))
            set_option(spec, option->name, "");
    for (size_t i = 0; i + 1 < terms->count; i += 2) {
        const char *tag = terms->items[i], *value = terms->items[i + 1];
        if (*tag == TAG_PATH)
            grants_add(&grants, (struct path_grant){tag[1] - '0', value, .writable = tag[2] - '0',
                                                    .rank = tag[3] - '0'});
        else if (*tag != TAG_HIDDEN && *tag != TAG_SAME)
            set_option(spec, tag, value);
    }
    return grants;
}

static void add_excesses(strings *differences, const char *lead, excesses found)
{
    strings named = {0};
    FOR_EACH(excess, &found)
        strings_add_once(&named, excess->what);
    size_t count = named.count;
    named.count = count > MOST_NAMED ? MOST_NAMED : count;
    if (count)
        APPEND(differences, arena_format("%s (%s%s)", lead, join(&named, ", "),
                                         and_more(count - named.count + 1)));
}

static bool is_path_of_rank(const char *tag, enum rank rank)
{
    return *tag == TAG_PATH && tag[3] - '0' == (int)rank;
}

static bool has_term(const strings *terms, const char *tag, const char *value)
{
    for (size_t i = 0; i + 1 < terms->count; i += 2)
        if (equal(terms->items[i], tag) && !strcmp(terms->items[i + 1], value))
            return true;
    return false;
}

static strings differences_in(const strings *ours, const strings *theirs, const struct spec *spec)
{
    struct grants run = grants_from(ours, spec), session = grants_from(theirs, spec);
    strings found = {0};
    add_excesses(&found, "this run has more", grants_beyond(&run, &session));
    add_excesses(&found, "the session has more", grants_beyond(&session, &run));
    for (size_t i = 0; !found.count && i < ours->count; i += 2) {
        const char *tag = ours->items[i], *value = ours->items[i + 1];
        if (*tag == TAG_SAME && !has_term(theirs, tag, value))
            APPEND(&found, arena_format("it has another %s", tag + 1));
        if (*tag == TAG_HIDDEN && !has_term(theirs, tag, value))
            APPEND(&found, arena_format("%s is new, and the landlock isolation cannot hide it in "
                                        "a jail that runs",
                                        value));
    }
    return found;
}

/*
 * System paths are granted whether they exist or not. One that has come since the jail started is
 * just not shown. `must_be_gone` is for the session's own terms, where it is still shown.
 */
static strings without_passing_paths(const strings *terms, const strings *other, bool must_be_gone)
{
    strings kept = {0};
    for (size_t i = 0; i + 1 < terms->count; i += 2) {
        const char *tag = terms->items[i], *value = terms->items[i + 1];
        if (!is_path_of_rank(tag, RANK_SYSTEM) || has_term(other, tag, value) ||
            (must_be_gone && path_exists(value)))
            add_term(&kept, tag, value);
    }
    return kept;
}

static strings without_toolchains(const strings *terms)
{
    strings kept = {0};
    for (size_t i = 0; i + 1 < terms->count; i += 2)
        if (!is_path_of_rank(terms->items[i], RANK_TOOLCHAIN))
            add_term(&kept, terms->items[i], terms->items[i + 1]);
    return kept;
}

static bool are_equal(const strings *a, const strings *b)
{
    for (size_t i = 0; i < a->count && a->count == b->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

int check_same_grants(const strings *description, const struct plan *plan, struct error *error)
{
    const struct spec *spec = plan->grants->spec;
    strings ours = terms_of(plan),
            theirs = {description->items + DESCRIBED_TERMS, description->count - DESCRIBED_TERMS};
    if (are_equal(&ours, &theirs))
        return 0;
    if (has_term(&theirs, SYSTEM_PATHS, system_paths_digest(spec))) {
        ours = without_passing_paths(&ours, &theirs, false);
        theirs = without_passing_paths(&theirs, &ours, true);
    }
    if (spec->any_path) {
        ours = without_toolchains(&ours);
        theirs = without_toolchains(&theirs);
    }
    strings found = differences_in(&ours, &theirs, spec);
    if (!found.count)
        return 0;
    error_set(error, "the session \"%s\" was started with other grants: %s",
              spec_session_name(spec), join(&found, "; "));
    return with_hint(error,
                     "give the same options, choose another --session, or end it with tsjail "
                     "session stop %s",
                     shell_quoted(spec_session_name(spec)));
}
