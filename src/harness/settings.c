/*
 * The hook in a harness's settings. Three of them take it as
 *
 *   {"hooks": {EVENT: [{"matcher": TOOLS, "hooks": [{"type": "command", "command": TEXT}]}]}}
 *
 * where an event has groups, and a group has handlers. opencode takes a plugin, opencode.js.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "harness/internal.h"
#include "spec/builtin.h"

#define PLUGIN_HOOK "const HOOK = "

enum { MOST_SETTINGS_BYTES = 4 * MIB, MOST_OWN_HANDLERS = 8 };

const char *hook_command(const struct harness *harness, const strings *options)
{
    return arena_format("%s hook %s%s%s" OR_BLOCK, posix_quoted(path_real("/proc/self/exe")),
                        harness->name, options->count ? " " : "", posix_line(options));
}

bool is_own_handler(const struct harness *harness, json *handler)
{
    const char *command = arena_format("%s ", json_get_text(handler, "command") ?: "");
    const char *verb = strstr(command, arena_format(" hook %s ", harness->name));
    const char *program = arena_copy_n(command, verb ? (size_t)(verb - command) : 0);
    bool is_one_word = *program == '\'' ? ends_with(program, "'") : !strchr(program, ' ');
    return equal(program, posix_quoted(path_real("/proc/self/exe"))) ||
           (is_one_word && starts_with(path_name(program), "tsjail"));
}

static size_t count_own(const struct harness *harness, json *groups)
{
    size_t count = 0;
    for (size_t group = 0; group < json_count(groups); group++) {
        json *handlers = json_get(json_at(groups, group), "hooks");
        for (size_t i = 0; i < json_count(handlers); i++)
            count += is_own_handler(harness, json_at(handlers, i));
    }
    return count;
}

static bool is_absent_or(json *object, const char *key, json_type type)
{
    json *value;
    return !json_object_object_get_ex(object, key, &value) || json_object_is_type(value, type);
}

static bool has_usual_form(const struct harness *harness, json *settings)
{
    json *hooks = json_get(settings, "hooks");
    return json_object_is_type(settings, json_type_object) &&
           is_absent_or(settings, "hooks", json_type_object) &&
           is_absent_or(hooks, harness->event, json_type_array) &&
           is_absent_or(hooks, END_EVENT, json_type_array);
}

/* What the harness's own parser would get. */
static const char *as_json_text(const struct hook_file *file)
{
    const char *text = file->text ?: "";
    if (!text[json_root(text)])
        return "{}";
    if (file->harness->kind == GEMINI) /* the only one that takes comments */
        return json_blanked(text);
    return text + (starts_with(text, "\uFEFF") ? strlen("\uFEFF") : 0);
}

int settings_parse(const struct hook_file *file, json **settings, struct error *error)
{
    const struct harness *harness = file->harness;
    const char *text = as_json_text(file);
    int status = json_parse(text, strlen(text), settings, error);
    json *hooks = json_get(*settings, "hooks");
    if (status == 0 && strstr(text, "\\u0000")) /* json-c would end a key there */
        status = fail(error, "it holds a NUL character");
    if (status == 0 && !has_usual_form(harness, *settings))
        status = fail(error, "it is not an object whose \"hooks\" has a list for each event");
    if (status == 0 && count_own(harness, json_get(hooks, harness->event)) +
                               count_own(harness, json_get(hooks, END_EVENT)) >
                           MOST_OWN_HANDLERS)
        status = fail(error, "it has over %d hooks of tsjail's", MOST_OWN_HANDLERS);
    if (status == 0)
        return 0;
    error_prefix(error, "%s", file->path);
    return with_hint(error, "mend that first");
}

struct position {
    size_t group, handler;
    json *found; /* the handler, or NULL */
};

static struct position find_own(const struct harness *harness, json *groups)
{
    for (size_t group = 0; group < json_count(groups); group++) {
        json *handlers = json_get(json_at(groups, group), "hooks");
        for (size_t i = 0; i < json_count(handlers); i++)
            if (is_own_handler(harness, json_at(handlers, i)))
                return (struct position){group, i, json_at(handlers, i)};
    }
    return (struct position){0};
}

static int find_in_plugin(struct hook_file *file, struct error *error)
{
    const char *line = strstr(file->text, PLUGIN_HOOK);
    AUTO_JSON *value = line ? json_tokener_parse(line + strlen(PLUGIN_HOOK)) : NULL;
    if (!json_as_text(value)) {
        error_set(error, "%s was not written by tsjail", file->path);
        return with_hint(error, "rename it");
    }
    file->command = arena_copy(json_as_text(value));
    return 0;
}

static int find_in_settings(struct hook_file *file, struct error *error)
{
    AUTO_JSON *settings = NULL;
    if (settings_parse(file, &settings, error) < 0)
        return -1;
    json *own =
        find_own(file->harness, json_get(json_get(settings, "hooks"), file->harness->event)).found;
    file->command = own ? arena_copy(json_get_text(own, "command")) : NULL;
    return 0;
}

int settings_read(struct hook_file *file, struct error *error)
{
    AUTO_BUFFER text = {0};
    AUTO_CLOSE fd = open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return 0;
    if (fd < 0 || read_all(fd, &text, MOST_SETTINGS_BYTES) < 0)
        return fail_errno(error, "cannot read %s", file->path);
    if (strlen(buffer_text(&text)) != text.size) {
        error_set(error, "%s is not UTF-8 text", file->path);
        return with_hint(error, "save it as that, since %s can't read it either",
                         file->harness->title);
    }
    file->text = arena_copy(buffer_text(&text));
    return 0;
}

const char *settings_text(const struct harness *harness, const char *folder, const char *name)
{
    struct hook_file file = {harness, path_join(folder, name)};
    settings_read(&file, &(struct error){0});
    return file.text ?: "";
}

int hook_file_load(struct hook_file *file, const struct harness *harness, const char *project,
                   struct error *error)
{
    const char *folder =
        project ? path_join(project, harness->project_folder) : harness_user_folder(harness);
    *file = (struct hook_file){harness, path_absolute(path_join(folder, harness->file))};
    if (project && !path_within(path_real(file->path), project)) {
        error_set(error, "%s leads out of the project", file->path);
        return with_hint(error, "remove the link");
    }
    if (settings_read(file, error) < 0)
        return -1;
    if (!file->text)
        return 0;
    return harness->kind == OPENCODE ? find_in_plugin(file, error) : find_in_settings(file, error);
}

/* Where the member's value starts, or 0. */
static size_t member_at(const char *text, size_t object, const char *key)
{
    json_items members = json_items_in(text, object);
    size_t index = json_member_index(&members, key);
    return index == SIZE_MAX ? 0 : members.items[index].value;
}

static const char *without_if_empty(const char *text, size_t object, const char *key)
{
    json_items members = json_items_in(text, object);
    size_t index = json_member_index(&members, key);
    bool is_empty =
        index != SIZE_MAX && members.items[index].end - members.items[index].value == strlen("[]");
    return is_empty ? json_remove(text, object, index) : text;
}

static const char *without_handler(const char *text, const char *event, struct position place)
{
    size_t root = json_root(text), hooks = member_at(text, root, "hooks");
    size_t groups = member_at(text, hooks, event);
    size_t handlers =
        member_at(text, json_items_in(text, groups).items[place.group].value, "hooks");
    if (json_items_in(text, handlers).count > 1)
        return json_remove(text, handlers, place.handler);
    text = without_if_empty(json_remove(text, groups, place.group), hooks, event);
    return without_if_empty(text, root, "hooks");
}

static json *group_for(const struct harness *harness, const char *event, const char *command)
{
    json *group = json_object_new_object(), *handler = json_object_new_object();
    if (equal(event, harness->event))
        json_set_text(group, "matcher", EVERY_TOOL);
    json_push(json_set(group, "hooks", json_object_new_array()), handler);
    json_set_text(handler, "type", "command");
    json_set_text(handler, "command", command);
    /* Threat: a command closes the folder that the hook starts in. Gemini CLI has no such key. */
    if (equal(event, harness->event) && harness->kind != GEMINI)
        json_set_text(handler, "onFailure", "block");
    return group;
}

static const char *with_group(const char *text, const char *event, json *group)
{
    size_t root = json_root(text), hooks = member_at(text, root, "hooks");
    size_t groups = hooks ? member_at(text, hooks, event) : 0;
    AUTO_JSON *events = json_object_new_object();
    json_push(json_set(events, event, json_object_new_array()), json_object_get(group));
    return groups  ? json_append(text, groups, NULL, group)
           : hooks ? json_append(text, hooks, event, json_get(events, event))
                   : json_append(text, root, "hooks", events);
}

static const char *with_event(const struct harness *harness, const char *text, const char *event,
                              const char *command)
{
    AUTO_JSON *wanted = command ? group_for(harness, event, command) : NULL;
    for (;;) {
        AUTO_JSON *settings = NULL;
        settings_parse(&(struct hook_file){harness, "", text}, &settings, &(struct error){0});
        json *groups = json_get(json_get(settings, "hooks"), event);
        struct position own = find_own(harness, groups);
        if (!own.found)
            return wanted ? with_group(text, event, wanted) : text;
        if (json_object_equal(json_at(groups, own.group), wanted))
            return text;
        text = without_handler(text, event, own);
    }
}

static const char *plugin_with(const char *command)
{
    AUTO_JSON *quoted = json_text(command);
    const char *text = builtin_named("src/harness/opencode.js")->bytes;
    const char *value = strstr(text, PLUGIN_HOOK) + strlen(PLUGIN_HOOK);
    return arena_format("%.*s%s%s", (int)(value - text), text, json_line(quoted),
                        strchr(value, ';'));
}

const char *hook_file_with(const struct hook_file *file, const char *command)
{
    const char *text = file->text ?: "";
    if (file->harness->kind == OPENCODE)
        return command ? plugin_with(command) : NULL;
    if (!text[json_root(text)] && !command)
        return file->text;
    if (!text[json_root(text)])
        text = arena_format("%s%s{}\n", text, strchr(text, '/') ? "\n" : "");
    text = with_event(file->harness, text, file->harness->event, command);
    return with_event(file->harness, text, END_EVENT, command);
}

/* Through a link, since settings are often kept in a repository of dot files. */
int hook_file_save(const struct hook_file *file, const char *text, struct error *error)
{
    const char *path = path_real(file->path);
    struct stat old;
    if (!text)
        return unlink(file->path) < 0 ? fail_errno(error, "cannot remove %s", file->path) : 0;
    bool existed = stat(path, &old) == 0;
    if ((existed ? access(path, W_OK) : make_folders(path_parent(path))) < 0)
        return fail_errno(error, "cannot write %s", path);
    return replace_file_as(path, text, strlen(text), existed ? &old : NULL, error);
}
