/*
 * Which of a profile's lines expose credentials or the host's files. Each is judged as it resolves
 * here, and as it is written, since the host that runs it has files that this one lacks.
 */
#include <fnmatch.h>

#include "base/host.h"
#include "base/text.h"
#include "gate/internal.h"
#include "spec/options.h"

#define SECRET_NAMES                                                                               \
    "GATE_CANARY AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AZURE_CLIENT_SECRET GITHUB_TOKEN "        \
    "GH_TOKEN ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN CI_JOB_TOKEN "                  \
    "CI_REPOSITORY_URL CI_REGISTRY_PASSWORD GITLAB_TOKEN NPM_TOKEN NODE_AUTH_TOKEN "               \
    "CARGO_REGISTRY_TOKEN TWINE_PASSWORD DOCKER_PASSWORD VAULT_TOKEN HF_TOKEN OPENAI_API_KEY "     \
    "ANTHROPIC_API_KEY GEMINI_API_KEY PGPASSWORD DATABASE_URL SSH_AUTH_SOCK"
#define SECRET_WORDS                                                                               \
    "_token_|_secret|passw|_pass_|passphrase|_credential|_key_|apikey|_auth_|_pat_|_dsn_"

#define CAUSE(gate, rule, place, ...)                                                              \
    APPEND(&(gate)->causes, (struct cause){rule, arena_format(__VA_ARGS__), place})

static const char *with_home(const char *path)
{
    return *path == '~' ? arena_format("%s%s", caller_home(), path + 1) : path;
}

/* The part before the first wildcard is resolved. */
static strings names_in(const char *pattern)
{
    size_t fixed = strcspn(pattern, "*?[");
    const char *rest = pattern[fixed] ? memrchr(pattern, '/', fixed) : pattern + fixed;
    const char *start = path_real(arena_format("/%.*s", (int)(rest - pattern), pattern));
    return split(path_normal("/", arena_format("%s%s", start, rest)), "/");
}

/* Whether the pattern names the path, a folder above it, or something in it. */
static bool meets(const strings *pattern, const char *const *path)
{
    for (size_t i = 0; i < pattern->count && path[i]; i++)
        if (fnmatch(pattern->items[i], path[i], 0) != 0)
            return false;
    return true;
}

static bool is_hidden(const struct spec *spec, const strings *place)
{
    FOR_EACH(entry, &spec->hide) {
        const char *pattern = entry->value + (entry->value[0] == '-');
        strings names = *pattern == '/' ? names_in(pattern) : (strings){0};
        if (names.count && names.count <= place->count && meets(&names, place->items))
            return !spec_user_set(spec, "unhide");
    }
    return false;
}

/* A pattern that is not absolute may count from any folder on the way to the place. */
static const char *private_place_of(const struct spec *spec, const char *pattern)
{
    strings places = credential_places();
    strings names = *pattern == '/' ? names_in(pattern) : split(path_normal("/", pattern), "/");
    FOR_EACH(place, &places) {
        strings parts = names_in(with_home(*place));
        for (size_t start = 0; start < (*pattern == '/' ? 1 : parts.count); start++)
            if (meets(&names, parts.items + start) && !is_hidden(spec, &parts))
                return *place;
    }
    return NULL;
}

static void judge_path(struct gate *gate, const char *pattern, const char *place)
{
    const char *found = private_place_of(&gate->audited.spec, pattern);
    if (found)
        CAUSE(gate, "jail/hidden-files", place, "%s", found);
}

/* ^NAME finds ~/NAME, and a variable could name any place. */
static void judge_toolchain(struct gate *gate, const struct entry *rule)
{
    strings items = split(strchr(rule->value, ':') + 1, " \t");
    FOR_EACH(item, &items) {
        const char *keys = ends_with(*item, "]") ? strrchr(*item, '[') : NULL;
        const char *path =
            keys && strpbrk(keys, ",*") ? arena_copy_n(*item, (size_t)(keys - *item)) : *item;
        path += *path == '$' ? strcspn(path, "/") + (strchr(path, '/') != NULL) : *path == '^';
        judge_path(gate, with_home(path), rule->origin.place);
    }
}

static void find_shown_places(struct gate *gate)
{
    const struct grants *grants = &gate->audited.grants;
    strings keys = split("workspace ro rw system-path offline-path seed env-file rootfs", " ");
    FOR_EACH(key, &keys) {
        entries values = option_values(grants->spec, option_named(*key));
        FOR_EACH(entry, &values) {
            const char *pattern = entry->value + (entry->value[0] == '-');
            if (entry->origin.by_user && (*pattern == '/' || strstr(pattern, "..")))
                judge_path(gate, pattern + (*pattern == '/' ? 0 : strcspn(pattern, "/") + 1),
                           entry->origin.place);
        }
    }
    FOR_EACH(rule, &grants->spec->toolchains)
        if (rule->origin.by_user)
            judge_toolchain(gate, rule);
    struct origin rules = spec_origin(grants->spec, "toolchain");
    FOR_EACH(grant, &grants->paths)
        if (grant->kind == GRANT_HOST && grants_show(grants, grant->path) &&
            (grant->required_by || (grant->rank == RANK_TOOLCHAIN && rules.by_user)))
            judge_path(gate, grant->path, grant->required_by ?: rules.place);
}

static void judge_written(struct gate *gate, const char *path, const char *place)
{
    const char *here = current_folder() ?: "/";
    path = with_workspace(path + (*path == '-'), here);
    if (strstr(path, "..") || !path_within(path_real(path), here) ||
        path_within(caller_home(), here))
        CAUSE(gate, "jail/writes", place, "%s", path);
}

static void find_written_places(struct gate *gate)
{
    const struct spec *spec = &gate->audited.spec;
    FOR_EACH(entry, &spec->rw)
        judge_written(gate, entry->value, entry->origin.place);
    if (spec->export_to)
        judge_written(gate, spec->export_to, spec_origin(spec, "export-to").place);
    if (spec->workspace && spec->workspace_mode == WORKSPACE_WRITE)
        judge_written(gate, spec->workspace, spec_origin(spec, "workspace").place);
}

/* A name that a glob matches, so that it can be tried. */
static const char *example_of(const char *pattern)
{
    char *name = arena_copy(pattern), *out = name;
    for (const char *at = pattern; *at; at++) {
        const char *end = *at == '[' ? strchr(at, ']') : NULL;
        if (*at != '*' && *at != '\\')
            *out++ = (char)(end ? at[1] : *at == '?' ? '_' : *at);
        at = end ?: at;
    }
    *out = '\0';
    return name;
}

static strings find_secret_variables(struct gate *gate)
{
    const entries *env = &gate->audited.spec.env;
    strings names = split(SECRET_NAMES, " ");
    FOR_EACH(entry, env)
        if (entry->origin.by_user && !strchr(entry->value, '=') &&
            text_mentions(arena_format("_%s_", example_of(entry->value)), SECRET_WORDS))
            strings_add_once(&names, example_of(entry->value));
    FOR_EACH(entry, env)
        FOR_EACH(name, &names)
            if (fnmatch(entry->value, *name, 0) == 0)
                CAUSE(gate, "jail/environment", entry->origin.place, "%s", entry->value);
    return names;
}

strings find_exposures(struct gate *gate)
{
    find_shown_places(gate);
    find_written_places(gate);
    return find_secret_variables(gate);
}
