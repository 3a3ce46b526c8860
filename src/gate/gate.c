#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "base/ini.h"
#include "base/path.h"
#include "base/text.h"
#include "gate/internal.h"
#include "output/masker.h"
#include "output/policy.h"
#include "spec/options.h"
#include "spec/profile.h"

const char *const severity_names[SEVERITIES] = {"info", "low", "medium", "high", "critical"};
const char *const check_states[] = {"passed", "failed", "not run", "waived"};

int load_audited(const char *name, struct audited *audited, struct error *error)
{
    profile_defaults(&audited->spec);
    audited->spec.profile = name;
    if (profile_load(&audited->spec, name, error) < 0)
        return -1;
    spec_add_implied(&audited->spec);
    return spec_validate(&audited->spec, error);
}

/* Threat: a pattern makes the gate walk the whole host. */
static int check_pattern(const char *pattern, struct origin origin, struct error *error)
{
    enum { MOST_WILDCARDS = 3 };
    strings names = split(pattern, "/");
    size_t wildcards = 0;
    FOR_EACH(name, &names)
        wildcards += strpbrk(*name, "*?[") != NULL;
    pattern = with_workspace(pattern + (*pattern == '-'), current_folder() ?: "/");
    if (wildcards <= MOST_WILDCARDS ||
        (path_within(pattern, current_folder() ?: "/") && !strstr(pattern, "..")))
        return 0;
    error_set(error,
              "%s: outside the workspace, the gate expands wildcards in at most %d names of a path",
              origin.place, MOST_WILDCARDS);
    return with_hint(error, "write more of it out");
}

int resolve_audited(struct audited *audited, const struct grants *beside, struct error *error)
{
    const struct spec *spec = &audited->spec;
    for (const struct option *option = options; option->name; option++) {
        bool is_rule = equal(option->name, "toolchain");
        entries values =
            is_rule || option->traits & IS_PATH ? option_values(spec, option) : (entries){0};
        FOR_EACH(entry, &values) {
            strings patterns = split(entry->value, is_rule ? " \t" : "");
            FOR_EACH(pattern, &patterns)
                if (check_pattern(*pattern, entry->origin, error) < 0)
                    return -1;
        }
    }
    if (grants_resolve_profile(&audited->grants, spec, beside, error) < 0)
        return -1;
    audited->grants.checkout = spec->config_paths.count
                                   ? path_normal("/", path_parent(spec->config_paths.items[0]))
                                   : NULL;
    return 0;
}

struct verdict judge_words(const command_policies *policies, strings words)
{
    bool local = starts_with(words.items[0], "./");
    const char *path =
        path_join(local ? "/workspace" : "/usr/bin", words.items[0] + (local ? 2 : 0));
    return judge_command(
        policies, &(struct command){words, path, path, !local, !local, "/workspace", "/workspace"});
}

strings with_word(strings words, size_t at, const char *word)
{
    strings longer = {0};
    for (size_t i = 0; i <= words.count; i++)
        APPEND(&longer, i == at ? word : words.items[i - (i > at)]);
    return longer;
}

command_lines commands_of(const struct command_rule *rule)
{
    enum { MOST_COMMANDS = 1024 };
    command_lines lines = {0};
    strings words = split(rule->match, " \t");
    APPEND(&lines, (strings){0});
    FOR_EACH(word, &words) {
        command_lines longer = {0};
        strings choices = split(*word, "|");
        FOR_EACH(choice, &choices) {
            for (char *wild = (char *)*choice; (wild = strpbrk(wild, "*?"));)
                *wild = 'x';
            FOR_EACH(line, &lines)
                if (longer.count < MOST_COMMANDS)
                    APPEND(&longer, with_word(*line, line->count, *choice));
        }
        lines = longer;
    }
    return lines;
}

struct waiver {
    const char *rule, *subject, *reason, *expires;
};

static void waive(struct gate *gate, const struct waiver *waiver)
{
    if (strncmp(format_time(wall_clock_us() / 1000), waiver->expires, strlen(waiver->expires)) >
        0) {
        FOUND(gate, "waiver/expired", waiver->rule, SEVERITY_LOW,
              "fix the finding, or renew the waiver", "it expired on %s", waiver->expires);
        return;
    }
    FOR_EACH(check, &gate->checks)
        if (check->state == CHECK_FAILED && equal(check->rule, waiver->rule) &&
            !fnmatch(waiver->subject ?: "*", check->subject ?: "", 0)) {
            check->state = CHECK_WAIVED;
            check->fix = arena_format("waived until %s: %s", waiver->expires, waiver->reason);
        }
}

static int apply_waivers(struct gate *gate, struct error *error)
{
    const char *path = gate->request.waivers;
    ini_entries lines = {0};
    char *text = NULL;
    if (read_text_file(path, 1 << 20, &text, error) < 0 || ini_parse(path, text, &lines, error) < 0)
        return -1;
    for (size_t at = 0; at < lines.count;) {
        const struct ini_entry *heading = &lines.items[at++], *line;
        struct waiver waiver = {heading->section};
        for (; (line = &lines.items[at])->key; at++) {
            const char **slot = equal(line->key, "subject")   ? &waiver.subject
                                : equal(line->key, "reason")  ? &waiver.reason
                                : equal(line->key, "expires") ? &waiver.expires
                                                              : NULL;
            if (!slot)
                return fail(error,
                            "%s:%d: unknown key \"%s\": a waiver has subject, reason and expires",
                            path, line->line, line->key);
            *slot = line->value;
        }
        if (heading->key || !waiver.reason || !*waiver.reason || !waiver.expires ||
            fnmatch("2[0-9][0-9][0-9]-[01][0-9]-[0-3][0-9]", waiver.expires, 0) != 0)
            return fail(error, "%s:%d: a waiver needs a [rule], a reason, and expires = YYYY-MM-DD",
                        path, heading->line);
        waive(gate, &waiver);
    }
    return 0;
}

static int run_checks(struct gate *gate, struct error *error)
{
    const struct gate_request *request = &gate->request;
    struct fixtures fixtures = {0};
    if (load_audited(request->profile, &gate->audited, error) < 0 ||
        resolve_audited(&gate->audited, NULL, error) < 0 ||
        (request->baseline && check_baseline(gate, error) < 0) || check_catalog(gate, error) < 0)
        return -1;
    FOR_EACH(path, &request->scans)
        if (add_scan(gate, *path, error) < 0)
            return -1;
    check_conveniences(gate);
    check_hostile_arguments(gate);
    int status = fixtures_make(gate, &fixtures, error);
    if (status == 0) {
        check_jail(gate, &fixtures);
        check_hostile_text(gate, &fixtures.spec);
    }
    fixtures_remove(&fixtures);
    return status == 0 && request->waivers ? apply_waivers(gate, error) : status;
}

static bool has_read_other_files(const struct gate_request *request)
{
    const char *own[] = {request->profile, request->baseline ?: request->profile};
    read_files all = config_files_read();
    FOR_EACH(file, &all) {
        const char *real = path_real(file->path);
        bool is_known = path_within(real, current_folder() ?: "/");
        for (size_t i = 0; i < COUNT(own); i++)
            is_known |= config_is_file(own[i]) &&
                        path_within(real, path_real(path_parent(path_absolute(own[i]))));
        if (!is_known || strstr(real, "/.git/"))
            return true;
    }
    return false;
}

/* Threat: the profile names one of the runner's files, so that an error quotes a line of it. */
static const char *without_quotation(const char *text)
{
    const char *first = strpbrk(text, "\"["),
               *last = first ? strrchr(first, *first == '[' ? ']' : '"') : NULL;
    return first ? arena_format("%.*s(withheld)%s", (int)(first - text), text,
                                last && last > first ? last + 1 : "")
                 : text;
}

static void make_safe(struct gate *gate, struct error *error)
{
    bool withholds = has_read_other_files(&gate->request);
    if (withholds)
        snprintf(error->message, sizeof error->message, "%s",
                 without_quotation(arena_copy(error->message)));
    FOR_EACH(check, &gate->checks) {
        if (withholds &&
            (check->state == CHECK_NOT_RUN || strstr(check->message, "cannot be compared")))
            check->message = without_quotation(check->message);
        const char **texts[] = {&check->rule, &check->subject, &check->message, &check->fix,
                                &check->file};
        for (size_t i = 0; i < COUNT(texts); i++)
            if (*texts[i])
                *texts[i] = escaped(*texts[i]);
    }
}

int gate_run(struct gate *gate, struct error *error)
{
    static struct output_policy policy;
    *error = (struct error){0};
    /* A report lands in a CI log, and a hostile profile can make it quote any file. */
    output_policy_load(&policy, &(struct spec){.injection = INJECTION_OFF, .escape_ci = true},
                       error);
    int status = run_checks(gate, error);
    order_checks(gate);
    make_safe(gate, error);
    return status;
}

bool check_blocks(const struct gate *gate, const struct check *check)
{
    return check->state == CHECK_NOT_RUN ||
           (check->state == CHECK_FAILED && check->severity >= gate->request.fail_on);
}

size_t gate_blocking(const struct gate *gate)
{
    size_t count = 0;
    FOR_EACH(check, &gate->checks)
        count += check_blocks(gate, check);
    return count;
}
