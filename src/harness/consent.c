/* Codex and Gemini CLI run a hook only once their user has trusted it, or its folder. */
#include <sha2.h>

#include "base/path.h"
#include "base/text.h"
#include "harness/internal.h"

/* The deepest rule that covers the folder decides. */
int check_gemini_trust(const struct harness *harness, const char *project, struct error *error)
{
    const char *path = path_join(harness_user_folder(harness), "trustedFolders.json"), *best = "";
    AUTO_JSON *rules = json_tokener_parse(json_blanked(settings_text(harness, "/", path)));
    if (!json_object_is_type(rules, json_type_object))
        return 0;
    json_object_object_foreach(rules, folder, rule) {
        bool covers = path_within(
            project, equal(json_as_text(rule), "TRUST_PARENT") ? path_parent(folder) : folder);
        best = covers && strlen(folder) > strlen(best) ? folder : best;
    }
    if (!equal(json_get_text(rules, best), "DO_NOT_TRUST"))
        return 0;
    error_set(error, "Gemini CLI runs no hook here, since it does not trust %s", best);
    return with_hint(error, "trust it, or jail all of it with tsjail --profile gemini");
}

/* Codex's own: of the group, with its defaults filled in and its keys sorted. */
static const char *codex_hash(const struct hook_file *file)
{
    AUTO_JSON *command = json_text(file->command);
    const char *text = arena_format("{\"event_name\":\"pre_tool_use\",\"hooks\":[{\"async\":false,"
                                    "\"command\":%s,\"onFailure\":\"block\",\"timeout\":"
                                    "600,\"type\":\"command\"}],\"matcher\":\"" EVERY_TOOL "\"}",
                                    json_line(command));
    return SHA256Data((const uint8_t *)text, strlen(text),
                      arena_alloc(SHA256_DIGEST_STRING_LENGTH));
}

/* The lines of a TOML table, without spaces or comments, each between two newlines. It knows only
 * the plain form that Codex writes; another makes a trusted hook look untrusted. */
static const char *toml_table(const char *text, const char *name)
{
    strings lines = split(text, "\r\n");
    struct buffer found = {0};
    bool inside = !*name;
    FOR_EACH(line, &lines) {
        strings parts = split(arena_copy_n(*line, strcspn(*line, "#")), " \t");
        const char *bare = join(&parts, "");
        if (*bare == '[')
            inside = *name && starts_with(trim(arena_copy(*line)), arena_format("[%s]", name));
        else if (inside)
            buffer_format(&found, "\n%s\n", bare);
    }
    return buffer_to_arena(&found);
}

static const char *codex_state_table(const struct hook_file *file)
{
    AUTO_JSON *settings = json_tokener_parse(json_blanked(file->text));
    json *groups = json_get(json_get(settings, "hooks"), file->harness->event);
    size_t group = 0;
    while (group < json_count(groups) &&
           !is_own_handler(file->harness, json_at(json_get(json_at(groups, group), "hooks"), 0)))
        group++;
    return arena_format("hooks.state.\"%s:pre_tool_use:%zu:0\"", file->path, group);
}

int check_codex_trust(const struct hook_file *file, const char *project, struct hook_state *state)
{
    const char *folder = harness_user_folder(file->harness),
               *text = settings_text(file->harness, folder, "config.toml");
    const char *both =
        arena_format("%s\n%s", text, settings_text(file->harness, project, ".codex/config.toml"));
    const char *features = arena_format("%s%s", toml_table(both, "features"), toml_table(text, ""));
    const char *own = toml_table(text, codex_state_table(file));
    if (text_mentions(features, "\nhooks=false|\ncodex_hooks=false|\nfeatures.hooks=false"))
        return refuse_switch(&state->verdict, "Codex's config.toml", "hooks = false");
    if (!strstr(own, codex_hash(file)) || strstr(own, "\nenabled=false")) {
        error_set(&state->verdict, "Codex ignores the hook in %s, which you have not trusted",
                  file->path);
        return with_hint(&state->verdict, "start Codex, type /hooks, and trust and enable it");
    }
    if (!strstr(toml_table(text, ""), "danger-full-access"))
        APPEND(&state->warnings,
               "tsjail can't start in Codex's sandbox: give Codex --sandbox danger-full-access");
    return 0;
}
