#include "spec/spec.h"

#include <unistd.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/options.h"

struct origin spec_origin(const struct spec *spec, const char *option)
{
    return spec->origins[option_named(option) - options];
}

bool origin_is_flag(struct origin origin)
{
    return origin.place && origin.place[0] == '-';
}

bool origin_is_caller(struct origin origin)
{
    return origin_is_flag(origin) || (origin.place && origin.place[0] == '$');
}

bool spec_user_set(const struct spec *spec, const char *option)
{
    return spec_origin(spec, option).by_user;
}

/* Pairs in which the first option leaves the second nothing to do. */
static const char *const conflicts[][2] = {
    {"tty", "json"},
    {"raw", "json"},
    {"raw", "max-output"},
    {"raw", "max-lines"},
    {"raw", "fence"},
    {"raw", "schema"},
    {"raw", "escape-ci"},
    {"no-audit", "audit-db"},
    {"host-network", "allow-host"},
    {"host-network", "allow-url"},
    {"host-network", "credential"},
    {"host-network", "ask-host"},
    {"host-network", "host-port"},
    {"host-network", "publish"},
    {"host-network", "max-upload"},
    {"host-network", "max-download"},
    {"host-network", "strip-cookies"},
};

static bool from_flag(const struct spec *spec, const char *option)
{
    return origin_is_flag(spec_origin(spec, option));
}

static int check_conflict(const struct spec *spec, const char *first, const char *second,
                          struct error *error)
{
    if (!option_is_active(spec, option_named(first)) ||
        !option_is_active(spec, option_named(second)) ||
        (!spec_user_set(spec, second) && starts_with(second, "max-")))
        return 0;
    /* The flag overrides a profile's budget or store, as any later value would. */
    if (from_flag(spec, first) && !from_flag(spec, second) &&
        (starts_with(second, "max-") || equal(first, "no-audit")))
        return 0;
    error_set(error, "--%s cannot be used with --%s", first, second);
    return with_hint(error, "drop one of them");
}

bool option_has_what_it_needs(const struct spec *spec, const struct option *option)
{
    return !option->needs || (equal(option->needs, "allow-host")
                                  ? spec_reaches_hosts(spec)
                                  : option_is_active(spec, option_named(option->needs)));
}

void spec_add_implied(struct spec *spec)
{
    spec->raw |= spec->tty;
    if (spec->tty && !spec_user_set(spec, "timeout"))
        spec->timeout = NONE;
}

int spec_validate(const struct spec *spec, struct error *error)
{
    for (size_t i = 0; i < COUNT(conflicts); i++)
        if (check_conflict(spec, conflicts[i][0], conflicts[i][1], error) < 0)
            return -1;
    FOR_EACH(secret, &spec->secrets)
        if (secret->origin.by_user && spec_is_credential(spec, secret->value)) {
            error_set(error, "--secret hands %s to the command, and --credential keeps it away",
                      secret->value);
            return with_hint(error, "drop one of them");
        }
    for (const struct option *option = options; option->name; option++)
        if (!option_has_what_it_needs(spec, option) && from_flag(spec, option->name) &&
            option_is_active(spec, option)) {
            error_set(error, "--%s does nothing without --%s", option->name, option->needs);
            return with_hint(error, "add that, or drop it");
        }
    if (spec->undo && !spec_records_undo(spec) && spec_user_set(spec, "undo") &&
        !from_flag(spec, "write") &&
        (from_flag(spec, "undo") || !from_flag(spec, "workspace-mode"))) {
        error_set(error, "--undo does nothing without --write");
        return with_hint(error, "add that, or drop it");
    }
    if (spec->exports.count && (!spec->export_to || spec->workspace_mode != WORKSPACE_SCRATCH)) {
        error_set(error, "%s: export copies files out of a --scratch run, to --export-to DIR",
                  spec->exports.items->origin.place);
        return with_hint(error, "add %s", spec->export_to ? "--scratch" : "--export-to");
    }
    if (spec->injection == INJECTION_WITHHOLD &&
        check_conflict(spec, "raw", "injection", error) < 0)
        return -1;
    return spec->archive == ARCHIVE_RAW ? check_conflict(spec, "no-audit", "archive", error) : 0;
}

const char *with_workspace(const char *path, const char *workspace)
{
    return starts_with(path, WORKSPACE_VARIABLE)
               ? arena_format("%s%s", workspace, path + strlen(WORKSPACE_VARIABLE))
               : path;
}

const char *spec_audit_path(const struct spec *spec)
{
    return spec->audit_db ?: default_audit_path();
}

bool spec_overlays_workspace(const struct spec *spec)
{
    return spec->workspace_mode == WORKSPACE_SCRATCH || spec->workspace_mode == WORKSPACE_STAGE;
}

bool spec_records_undo(const struct spec *spec)
{
    return spec->undo && spec->workspace_mode == WORKSPACE_WRITE;
}

bool spec_holds_changes(const struct spec *spec)
{
    return spec_records_undo(spec) && !spec->lock_protected;
}

const char *spec_stage_name(const struct spec *spec)
{
    if (spec->workspace_mode != WORKSPACE_STAGE)
        return NULL;
    return spec->stage ?: spec_session_name(spec);
}

const char *spec_session_name(const struct spec *spec)
{
    return spec->session ?: "default";
}

bool spec_has_network(const struct spec *spec)
{
    return spec_reaches_hosts(spec) || spec->host_ports.count || spec->host_network;
}

bool spec_reaches_hosts(const struct spec *spec)
{
    return spec->allow_hosts.count || spec->ask_host || spec_inspects_requests(spec);
}

bool spec_inspects_requests(const struct spec *spec)
{
    return spec->allow_urls.count || spec_credentials(spec).count;
}

bool parse_user(const char *text, struct user *user)
{
    int64_t uid, gid;
    const char *colon = strchr(text, ':');
    if (!parse_count(arena_copy_n(text, strcspn(text, ":")), &uid) ||
        !parse_count(colon ? colon + 1 : text, &gid) || uid >= UINT32_MAX || gid >= UINT32_MAX)
        return false;
    *user = (struct user){(unsigned)uid, (unsigned)gid};
    return true;
}

struct user spec_user(const struct spec *spec)
{
    struct user user = {geteuid(), getegid()};
    if (spec->user)
        parse_user(spec->user, &user);
    return user;
}

const char *spec_user_name(const struct spec *spec)
{
    unsigned uid = spec_user(spec).uid;
    return !spec->user || uid == geteuid() ? caller_name() : uid == 0 ? "root" : "user";
}

const char *export_glob(const char *value)
{
    const char *glob = path_normal("/", value);
    return equal(path_name(glob), "**") ? path_parent(glob) : glob;
}
