/* The ways in which a harness runs a command without asking the hook: a setting, or an old version.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/units.h"
#include "harness/internal.h"

/* Without it, Claude Code runs the !`command` lines of a skill by itself. */
#define SKILL_SWITCH "disableSkillShellExecution"
/* Before it, the model could name any program as the shell that runs the hook's line. */
#define FIRST_SAFE_CODEX "0.149.0"

enum { VERSION_US = 20000000 };

/* It exists if setup added the switch to that file. One that the user set stays at a removal. */
static const char *mark_of(const struct hook_file *file)
{
    return arena_format("%s/setup/%s", state_folder(), ticket_hash(file->path, strlen(file->path)));
}

static json *switch_in(const struct harness *harness, const char *text, json **settings)
{
    settings_parse(&(struct hook_file){harness, "", text}, settings, &(struct error){0});
    return json_get(*settings, SKILL_SWITCH);
}

static bool is_switched_on(const struct harness *harness, const char *text)
{
    AUTO_JSON *settings = NULL;
    return switch_in(harness, text, &settings) && json_get_bool(settings, SKILL_SWITCH);
}

static const char *without_switch(const char *text)
{
    json_items members = json_items_in(text, json_root(text));
    size_t index = json_member_index(&members, SKILL_SWITCH);
    return index == SIZE_MAX ? text : without_switch(json_remove(text, json_root(text), index));
}

const char *settings_with_switch(const struct hook_file *file, const char *text, bool has_hook)
{
    AUTO_JSON *on = json_object_new_boolean(true);
    if (file->harness->kind != CLAUDE || !text || !text[json_root(text)])
        return text;
    if (!has_hook)
        return path_exists(mark_of(file)) ? without_switch(text) : text;
    if (is_switched_on(file->harness, text))
        return text;
    text = without_switch(text);
    return json_append(text, json_root(text), SKILL_SWITCH, on);
}

void note_switch(const struct hook_file *file, const char *saved)
{
    if (file->harness->kind != CLAUDE)
        return;
    if (!is_switched_on(file->harness, saved))
        unlink(mark_of(file));
    else if (!is_switched_on(file->harness, file->text) &&
             make_folders(path_parent(mark_of(file))) == 0)
        replace_file(mark_of(file), "", 0, &(struct error){0});
}

int check_skill_switch(const struct harness *harness, const strings *paths, struct error *error)
{
    bool is_on = harness->kind != CLAUDE;
    for (size_t i = 0; harness->kind == CLAUDE && i < paths->count; i++) {
        AUTO_JSON *settings = NULL;
        if (!switch_in(harness, settings_text(harness, "/", paths->items[i]), &settings))
            continue;
        if (!(is_on = json_get_bool(settings, SKILL_SWITCH))) {
            error_set(error, "%s turns " SKILL_SWITCH " off, so a skill's commands run unjailed",
                      paths->items[i]);
            return with_hint(error, "set it to true");
        }
    }
    if (is_on)
        return 0;
    error_set(error, SKILL_SWITCH " is not set, so a skill's commands run unjailed");
    return with_hint(error, "run tsjail setup claude again");
}

/* NULL if it can't be told. Threat: a folder of the project is on PATH. */
static const char *installed_version(const struct harness *harness)
{
    struct buffer output = {0};
    const char *here = current_folder() ?: "/", *file = find_program(harness->name, "/");
    const char *argv[] = {file, "--version", NULL};
    if (!file || (path_within(path_real(file), repository_top(here)) &&
                  !path_within(caller_home(), repository_top(here))))
        return NULL;
    run_on_host(&(struct host_program){argv, NULL, &output, KIB, monotonic_us() + VERSION_US,
                                       .folder = "/"},
                NO_INTERRUPT);
    const char *start = strpbrk(buffer_to_arena(&output), "0123456789");
    return start ? arena_copy_n(start, strspn(start, "0123456789.")) : NULL;
}

int check_version(const struct harness *harness, strings *warnings, struct error *error)
{
    const char *version = harness->kind == CODEX ? installed_version(harness) : NULL;
    if (harness->kind == CODEX && !version)
        strings_add_once(warnings, "Codex's version is unknown: before " FIRST_SAFE_CODEX
                                   ", the model can get round the hook");
    if (!version || strverscmp(version, FIRST_SAFE_CODEX) >= 0)
        return 0;
    error_set(error, "in Codex %s the model can choose its own shell, and so get round the hook",
              version);
    return with_hint(error, "update Codex to " FIRST_SAFE_CODEX " or later");
}
