#include "spec/profile.h"

#include <stdlib.h>

#include "base/ini.h"
#include "base/nearest.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/options.h"

enum { MOST_ANCESTORS = 16 };

static int apply_file(struct spec *spec, const struct config_file *file, int depth,
                      struct error *error);

static const char *folder_of(const struct config_file *file)
{
    return file->path ? path_parent(file->path) : "/";
}

static int apply_parent(struct spec *spec, const struct config_file *child, const char *name,
                        int depth, struct error *error)
{
    if (depth == MOST_ANCESTORS) {
        error_set(error, "profiles extend each other over %d deep", MOST_ANCESTORS);
        return with_hint(error, "look for a loop of extends");
    }
    struct setting as_path = {.option = option_named("profile"), .value = name};
    as_path.folder = folder_of(child);
    name = option_absolute(&as_path);
    /* When a user's ci.ini extends ci, that means the system's or the built-in one, not itself. */
    bool own_name =
        child->place < PLACE_BUILTIN && equal(path_name(child->path), arena_format("%s.ini", name));
    enum config_place first = own_name                        ? child->place + 1
                              : child->place == PLACE_BUILTIN ? PLACE_BUILTIN
                                                              : (enum config_place)spec->names_from;
    struct config_file parent;
    if (config_load(&profile_files, name, first, &parent, error) < 0)
        return -1;
    return equal(parent.label, DEFAULTS_LABEL) ? 0 : apply_file(spec, &parent, depth + 1, error);
}

static int apply_entry(struct spec *spec, const struct config_file *file,
                       const struct ini_entry *entry, struct error *error)
{
    struct setting setting = {
        .value = entry->value, .folder = folder_of(file), .is_bare = !entry->quoted};
    setting.origin.by_user = file->place != PLACE_BUILTIN;
    setting.origin.place =
        setting.origin.by_user ? arena_format("%s:%d", file->label, entry->line) : file->label;
    if (!entry->key) {
        error_set(error, "a profile has no sections, but here is [%s]", entry->section);
        return with_hint(error, "remove the line");
    }
    if (option_find(entry->key, "", &setting, error) < 0) {
        strings extends = split("extends", " ");
        return nearest(entry->key, &extends) ? with_hint(error, "did you mean extends?") : -1;
    }
    if (setting.option->traits & FLAG_ONLY) {
        error_set(error, "%s cannot be set by a profile", entry->key);
        return with_hint(error, "pass --%s on the command line", entry->key);
    }
    if (setting.option->traits & IS_PATTERN)
        setting.value = ini_pattern(entry);
    return option_apply(spec, &setting, error) < 0 ? with_place(error, "%s", entry->key) : 0;
}

static int apply_file(struct spec *spec, const struct config_file *file, int depth,
                      struct error *error)
{
    ini_entries lines = {0};
    const struct ini_entry *extends = NULL;
    if (ini_parse(file->label, file->text, &lines, error) < 0)
        return -1;
    if (file->path)
        APPEND(&spec->config_paths, file->path);
    FOR_EACH(line, &lines) {
        if (!equal(line->key, "extends"))
            continue;
        if (extends) {
            error_set(error, "%s:%d: a second extends", file->label, line->line);
            return with_hint(error, "a profile has one parent: remove one of the lines");
        }
        extends = line;
    }
    if (extends && apply_parent(spec, file, extends->value, depth, error) < 0)
        return depth ? -1 : with_place(error, "%s:%d", file->label, extends->line);
    FOR_EACH(line, &lines)
        if (line != extends && apply_entry(spec, file, line, error) < 0)
            return with_place(error, "%s:%d", file->label, line->line);
    return 0;
}

int profile_apply(struct spec *spec, const struct config_file *file, struct error *error)
{
    return equal(file->label, DEFAULTS_LABEL) ? 0 : apply_file(spec, file, 0, error);
}

int profile_load(struct spec *spec, const char *name_or_file, struct error *error)
{
    struct config_file file;
    if (config_load(&profile_files, name_or_file, PLACE_USER, &file, error) < 0)
        return -1;
    return profile_apply(spec, &file, error);
}

void profile_defaults(struct spec *spec)
{
    struct config_file file;
    struct error error;
    *spec = (struct spec){.result_fd = NONE};
    if (config_load(&profile_files, "default", PLACE_BUILTIN, &file, &error) < 0 ||
        apply_file(spec, &file, 0, &error) < 0)
        abort();
}
