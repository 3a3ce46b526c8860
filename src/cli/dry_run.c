/* --dry-run: the plan, as a table or as JSON. */
#include "base/escape.h"
#include "base/mask.h"
#include "base/text.h"
#include "cli/cli.h"
#include "spec/options.h"

static const char *const mount_names[] = {
    [MOUNT_FOLDER] = "folder",   [MOUNT_LINK] = "link",         [MOUNT_TEXT] = "generated",
    [MOUNT_PRIVATE] = "private", [MOUNT_PROC] = "proc",         [MOUNT_PTYS] = "ptys",
    [MOUNT_DEVICE] = "device",   [MOUNT_BIND] = "bind",         [MOUNT_READ_ONLY] = "sealed",
    [MOUNT_HIDE] = "hidden",     [MOUNT_REWRITE] = "generated", [MOUNT_OVERLAY] = "overlay",
    [MOUNT_LATE] = "generated",  [MOUNT_ALIAS] = "generated",   [MOUNT_REDIRECT] = "link",
};

static json *mounts_json(const struct plan *plan)
{
    json *array = json_object_new_array();
    FOR_EACH(mount, &plan->mounts) {
        if (mount->kind == MOUNT_FOLDER)
            continue;
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "path", mount->path);
        json_set_text(object, "kind", mount_names[mount->kind]);
        json_set_bool(object, "writable", mount->writable);
        json_set_text(object, "link", mount->kind == MOUNT_LINK ? mount->source : NULL);
    }
    return array;
}

static json *rules_json(const struct plan *plan)
{
    static const char *const names[] = {"none", "list", "read", "device", "write"};
    json *array = json_object_new_array();
    FOR_EACH(rule, &plan->rules) {
        json *object = json_push(array, json_object_new_object());
        json_set_text(object, "path", rule->path);
        json_set_text(object, "access", names[rule->access]);
    }
    return array;
}

/* All but those that the mounts and the environment already show. */
static json *options_json(const struct spec *spec)
{
    json *object = json_object_new_object();
    strings shown_elsewhere = split("env system-path offline-path toolchain dry-run json", " ");
    for (const struct option *option = options; option->name; option++) {
        entries values = option_values(spec, option);
        strings texts = {0};
        FOR_EACH(entry, &values)
            APPEND(&texts, entry->value);
        if (texts.count && !strings_contain(&shown_elsewhere, option->name))
            json_set(object, option->name,
                     option->kind == OPTION_LIST ? json_texts(&texts) : json_text(texts.items[0]));
    }
    return object;
}

static json *plan_json(const struct run *run)
{
    json *object = json_object_new_object();
    AUTO_JSON *request = result_json(&run->job.facts, FORM_STORED);
    strings copied = split("version argv cwd env workspace isolation limits policy notices", " ");
    FOR_EACH(key, &copied)
        json_set(object, *key, json_object_get(json_get(request, *key)));
    json_set(object, "mounts", mounts_json(run->sandbox.plan));
    json_mask(json_set(object, "rules", rules_json(run->sandbox.plan)), masked, " access ");
    json_set(object, "options", options_json(run->grants.spec));
    json_mask(json_get(object, "mounts"), masked, " kind ");
    json_mask(json_get(object, "options"), masked, " ");
    json_set_int(object, "landlock_abi", run->sandbox.plan->landlock_abi);
    return object;
}

static void add_mount_rows(table *rows, const char *label, json *mounts_planned)
{
    for (size_t i = 0; i < json_count(mounts_planned); i++) {
        json *mount = json_at(mounts_planned, i);
        const char *link = json_get_text(mount, "link");
        ROW(rows, label, json_get_text(mount, "path"),
            arena_format("%s%s%s", json_get_text(mount, "kind"),
                         link                               ? " to "
                         : json_get_bool(mount, "writable") ? ", writable"
                                                            : "",
                         link ? link : ""));
    }
}

void print_plan(const struct run *run)
{
    AUTO_JSON *plan = plan_json(run);
    table rows = {0};
    if (run->grants.spec->json) {
        print_json(plan);
        return;
    }
    strings argv = json_strings(json_get(plan, "argv"));
    ROW(&rows, "command", shell_line(&argv));
    ROW(&rows, "folder", run->grants.cwd);
    ROW(&rows, "isolation", json_get_text(plan, "isolation"));
    add_mount_rows(&rows, plan_is_landlock(run->sandbox.plan) ? "private" : "mount",
                   json_get(plan, "mounts"));
    for (size_t i = 0; i < json_count(json_get(plan, "rules")); i++) {
        json *rule = json_at(json_get(plan, "rules"), i);
        ROW(&rows, "rule", json_get_text(rule, "path"), json_get_text(rule, "access"));
    }
    json_object_object_foreach(json_get(plan, "env"), name, text)
        ROW(&rows, "env", name, json_as_text(text));
    json_object_object_foreach(json_get(plan, "limits"), kind, limit)
        ROW(&rows, "limit", kind,
            arena_format("%s, by %s", json_line(json_get(limit, "value")),
                         json_get_text(limit, "by")));
    json_object_object_foreach(json_get(plan, "options"), option, value) {
        strings items = json_strings(value);
        ROW(&rows, "option", option, json_as_text(value) ?: shell_line(&items));
    }
    ROW(&rows, "verdict", decision_names[run->job.facts.permission.verdict.decision],
        run->job.facts.permission.verdict.rule ?: "");
    ROW(&rows, "landlock",
        run->sandbox.plan->landlock_abi ? arena_format("ABI %d", run->sandbox.plan->landlock_abi)
                                        : "absent");
    print_table(&rows);
    FOR_EACH(notice, &run->job.facts.notices)
        say("%s", *notice);
}
