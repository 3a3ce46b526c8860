/* Whether a harness's commands really are jailed: its settings are read, and the hook is tried. */
#include <sys/stat.h>

#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "harness/internal.h"

int refuse_switch(struct error *error, const char *path, const char *setting)
{
    error_set(error, "%s has %s, which switches the hook off", path, setting);
    return with_hint(error, "take that out");
}

static bool is_false(json *value)
{
    return json_object_is_type(value, json_type_boolean) && !json_object_get_boolean(value);
}

/* Only one hook's new command is used. */
static void warn_of_rival(const char *path, strings *warnings)
{
    strings_add_once(warnings, arena_format("%s has another hook for tools: if that one rewrites "
                                            "shell commands, they may run unjailed",
                                            path));
}

static void find_rivals(const struct hook_file *file, const char *path, json *settings,
                        strings *warnings)
{
    json *groups = json_get(json_get(settings, "hooks"), file->harness->event);
    for (size_t group = 0; group < json_count(groups); group++) {
        json *handlers = json_get(json_at(groups, group), "hooks");
        for (size_t i = 0; i < json_count(handlers); i++)
            if (!equal(json_get_text(json_at(handlers, i), "command"), file->command))
                warn_of_rival(path, warnings);
    }
}

static void find_rival_plugins(const struct harness *harness, const char *own, strings *warnings)
{
    strings paths = path_expand(path_join(path_parent(path_parent(own)), "plugin*/*"));
    FOR_EACH(path, &paths)
        if (!equal(*path, own) && strstr(settings_text(harness, "/", *path), "tool.execute.before"))
            warn_of_rival(*path, warnings);
}

static int check_switches(const struct hook_file *file, const char *path, struct hook_state *state)
{
    struct hook_file other = {file->harness, path};
    AUTO_JSON *settings = NULL;
    if (file->harness->kind == OPENCODE) {
        find_rival_plugins(file->harness, path, &state->warnings);
        return 0;
    }
    if (settings_read(&other, &state->verdict) < 0 ||
        settings_parse(&other, &settings, &state->verdict) < 0)
        return -1;
    json *gemini = json_get(settings, "hooksConfig");
    strings disabled = json_strings(json_get(gemini, "disabled"));
    find_rivals(file, path, settings, &state->warnings);
    if (json_get_bool(json_get(settings, "sandbox"), "enabled") ||
        json_get_bool(json_get(settings, "tools"), "sandbox"))
        APPEND(&state->warnings,
               arena_format("%s turns on a sandbox in which tsjail can't start", path));
    if (json_get_bool(settings, "disableAllHooks"))
        return refuse_switch(&state->verdict, path, "disableAllHooks");
    if (json_get(json_get(settings, "env"), "CLAUDE_CODE_SIMPLE"))
        return refuse_switch(&state->verdict, path, "CLAUDE_CODE_SIMPLE");
    if (starts_with(path, "/etc/") && json_get_bool(settings, "allowManagedHooksOnly"))
        return refuse_switch(&state->verdict, path, "allowManagedHooksOnly");
    if (is_false(json_get(gemini, "enabled")) || strings_contain(&disabled, file->command))
        return refuse_switch(&state->verdict, path, "a hooksConfig");
    return 0;
}

static strings settings_files(const struct harness *harness, const char *project)
{
    strings paths = {0}, folders = project_folders(harness, project, repository_top(project));
    APPEND(&paths, path_join(harness_user_folder(harness), harness->file));
    FOR_EACH(folder, &folders) {
        APPEND(&paths, path_join(*folder, harness->file));
        if (harness->kind == CLAUDE)
            APPEND(&paths, path_join(*folder, "settings.local.json"));
    }
    if (harness->kind == GEMINI)
        APPEND(&paths, "/etc/gemini-cli/settings.json");
    if (harness->kind == CLAUDE) {
        strings managed = path_expand("/etc/claude-code/managed-settings.d/*.json");
        APPEND(&paths, "/etc/claude-code/managed-settings.json");
        APPEND_ALL(&paths, &managed);
    }
    return paths;
}

/* Threat: a command writes a .env that sets BASH_ENV, and Gemini CLI loads it when it next starts.
 */
static void check_gemini_env(const struct harness *harness, strings *warnings)
{
    AUTO_JSON *settings = json_tokener_parse(
        json_blanked(settings_text(harness, harness_user_folder(harness), harness->file)));
    if (harness->kind == GEMINI && !json_get_bool(json_get(settings, "advanced"), "ignoreLocalEnv"))
        strings_add_once(warnings, "Gemini CLI obeys a .env that a command writes: set "
                                   "advanced.ignoreLocalEnv in your settings");
}

static int check_file(const struct hook_file *file, const char *project, bool may_run,
                      struct hook_state *state)
{
    const struct harness *harness = file->harness;
    struct error *verdict = &state->verdict;
    strings others = settings_files(harness, project);
    if (!ends_with(file->command, OR_BLOCK) ||
        !equal(hook_file_with(file, file->command), file->text)) {
        error_set(verdict, "the hook in %s is not as this tsjail writes it", file->path);
        return with_hint(verdict, "run tsjail setup %s again", harness->name);
    }
    if (harness->kind != CLAUDE && starts_with(file->text, "\uFEFF")) {
        error_set(verdict, "%s can't read %s, which starts with a BOM", harness->title, file->path);
        return with_hint(verdict, "save it as UTF-8 without one");
    }
    FOR_EACH(path, &others)
        if (check_switches(file, *path, state) < 0)
            return -1;
    if (check_skill_switch(harness, &others, verdict) < 0 ||
        check_version(harness, &state->warnings, verdict) < 0 ||
        (harness->kind == CODEX && check_codex_trust(file, project, state) < 0) ||
        (harness->kind == GEMINI && check_gemini_trust(harness, project, verdict) < 0))
        return -1;
    check_gemini_env(harness, &state->warnings);
    if (may_run)
        return probe_hook(file, verdict);
    /* Threat: a cloned project's hook is any command that its author likes. */
    error_set(verdict, "the hook in %s was not tried, since it has other options or another tsjail",
              file->path);
    return with_hint(verdict, "read it, and give its options to tsjail setup %s --check",
                     harness->name);
}

/* The only proof that the harness takes its settings: Claude Code drops a file for one bad value.
 */
static const char *evidence_of_use(const struct harness *harness, const char *project)
{
    strings paths = settings_files(harness, project);
    struct stat used, changed;
    bool is_current = stat(last_use_file(harness), &used) == 0;
    FOR_EACH(path, &paths)
        is_current = is_current && (stat(*path, &changed) < 0 || changed.st_mtime <= used.st_mtime);
    return is_current
               ? arena_format("it last called the hook at %s", format_time(used.st_mtime * 1000))
               : "it has not called the hook since its settings last changed, so have it run a "
                 "command, and check again";
}

struct hook_state hook_check(const struct harness *harness, const strings *options)
{
    struct hook_state state = {0};
    struct hook_file user, local = {0};
    const char *project = current_folder() ?: "/";
    if (hook_file_load(&user, harness, NULL, &state.verdict) < 0 ||
        hook_file_load(&local, harness, project, &state.verdict) < 0)
        return state;
    if (equal(local.path, user.path))
        local.command = NULL;
    if (!(state.is_installed = user.command || local.command)) {
        error_set(&state.verdict, "%s has no hook of tsjail's, so its commands are not jailed",
                  harness->title);
        error_hint(&state.verdict, "run tsjail setup %s", harness->name);
        return state;
    }
    if (user.command && local.command && !equal(user.command, local.command)) {
        error_set(&state.verdict,
                  "%s and %s have different hooks of tsjail's, and either may get a command",
                  user.path, local.path);
        error_hint(&state.verdict, "remove one, or give both the same options");
        return state;
    }
    bool is_known =
        equal(local.command, hook_command(harness, options)) || equal(local.command, user.command);
    state.works = (!user.command || check_file(&user, project, true, &state) == 0) &&
                  (!local.command || check_file(&local, project, is_known, &state) == 0);
    if (state.works)
        error_set(&state.verdict, "%s's hook in %s jails commands; %s", harness->title,
                  local.command ? local.path : user.path, evidence_of_use(harness, project));
    return state;
}
