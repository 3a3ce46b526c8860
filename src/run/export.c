/*
 * --export. The command made these files, so no link is followed on either side, nothing hidden
 * comes out, and nothing goes where the host would run it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/encode.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "changes/content.h"
#include "run/internal.h"
#include "spec/config.h"

enum {
    MOST_ENTRIES = 1000000,
    MOST_FILES = 100000,
    USUAL_DEPTH = 64, /* a deeper entry counts more than once, since its path is long */
    MOST_LISTED = 1000,
    MOST_NAMED = 8
};

/* Paths count from the workspace, and start with a slash. */
struct harvest {
    const struct grants *grants, *as_written;
    int from;
    const char *to;
    strings globs, files, left_out;
    bool *matched; /* for each glob */
    int64_t entries, bytes;
};

static bool matches(struct harvest *harvest, const char *path)
{
    bool any = false;
    for (size_t i = 0; i < harvest->globs.count; i++)
        if (equal(harvest->globs.items[i], "/") || glob_matches(harvest->globs.items[i], path))
            any = harvest->matched[i] = true;
    return any;
}

static bool may_hold_match(const struct harvest *harvest, const char *folder)
{
    strings names = split(folder, "/");
    FOR_EACH(glob, &harvest->globs) {
        strings parts = split(*glob, "/");
        size_t same = 0;
        while (same < names.count && same < parts.count && !equal(parts.items[same], "**") &&
               glob_matches(parts.items[same], names.items[same]))
            same++;
        if (same < parts.count && (same == names.count || equal(parts.items[same], "**")))
            return true;
    }
    return false;
}

static bool is_protected(const struct grants *as_written, const char *target)
{
    read_files configuration = config_files_read();
    const strings *lists[] = {&as_written->host_runs, &as_written->hidden};
    FOR_EACH(file, &configuration)
        if (equal(path_real(file->path), target))
            return true;
    for (; !equal(target, "/"); target = path_parent(target)) {
        for (size_t i = 0; i < COUNT(lists); i++)
            FOR_EACH(pattern, lists[i])
                if (glob_matches(*pattern, target))
                    return true;
        FOR_EACH(glob, &as_written->protected_globs)
            if (glob_matches(path_join(as_written->workspace, *glob), target))
                return true;
        if (!strcasecmp(path_name(target), ".git"))
            return true;
    }
    return false;
}

static int search(struct harvest *harvest, const char *folder, bool wanted, int depth,
                  struct error *error);

static int consider(struct harvest *harvest, const char *path, const struct stat *status,
                    bool wanted, int depth, struct error *error)
{
    const struct grants *grants = harvest->grants;
    const char *original = arena_format("%s%s", grants->workspace, path);
    const struct path_grant *over = grant_over(grants, original);
    bool is_folder = S_ISDIR(status->st_mode);
    wanted |= matches(harvest, path);
    if ((!wanted && !(is_folder && may_hold_match(harvest, path))) || equal(original, harvest->to))
        return 0;
    if ((over && over->kind == GRANT_HIDDEN) ||
        is_protected(harvest->as_written, arena_format("%s%s", harvest->to, path)) ||
        (!is_folder && !S_ISREG(status->st_mode))) {
        if (wanted)
            APPEND(&harvest->left_out, path + 1);
        return 0;
    }
    if (is_folder)
        return search(harvest, path, wanted, depth + 1, error);
    APPEND(&harvest->files, path);
    if (status->st_size <= grants->spec->export_size - harvest->bytes) {
        harvest->bytes += status->st_size;
        return 0;
    }
    error_set(error, "nothing was exported: with %s, the files are over %s", path + 1,
              format_size(grants->spec->export_size));
    return with_hint(error, "name fewer, or raise --export-size");
}

/* Returns each name's status, with no mode if it has gone. The folder is closed again, so that
 * depth takes no descriptors. */
static struct stat *read_folder(const struct harvest *harvest, const char *folder, strings *names)
{
    AUTO_CLOSE fd =
        open_no_links(harvest->from, arena_format(".%s", folder), O_RDONLY | O_DIRECTORY, 0);
    if (fd < 0 || list_folder(fd, ".", names) < 0)
        return NULL;
    struct stat *statuses = arena_alloc((names->count + 1) * sizeof *statuses);
    for (size_t i = 0; i < names->count; i++)
        fstatat(fd, names->items[i], &statuses[i], AT_SYMLINK_NOFOLLOW);
    return statuses;
}

static int search(struct harvest *harvest, const char *folder, bool wanted, int depth,
                  struct error *error)
{
    strings names = {0};
    const struct stat *statuses = read_folder(harvest, folder, &names);
    if (!statuses)
        return wanted ? fail_errno(error, "nothing was exported: cannot read %s", folder + 1) : 0;
    harvest->entries += (int64_t)names.count * (1 + depth / USUAL_DEPTH);
    for (size_t i = 0; i < names.count; i++) {
        if (harvest->entries > MOST_ENTRIES || harvest->files.count > MOST_FILES) {
            error_set(error,
                      "nothing was exported: there are over %d files, or %d entries to search",
                      MOST_FILES, MOST_ENTRIES);
            return with_hint(error, "pack them with tar in the jail, and export that");
        }
        if (statuses[i].st_mode && consider(harvest, path_join(folder, names.items[i]),
                                            &statuses[i], wanted, depth, error) < 0)
            return -1;
    }
    return 0;
}

static int make_folders_without_links(const char *path)
{
    int folder = open("/", O_PATH | O_CLOEXEC);
    strings names = split(path, "/");
    FOR_EACH(name, &names) {
        AUTO_CLOSE parent = folder;
        mkdirat(parent, *name, 0777);
        if ((folder = open_no_links(parent, *name, O_PATH | O_DIRECTORY, 0)) < 0)
            break;
    }
    return folder;
}

/* In a session the file may have grown since it was measured, so `room` is checked again. */
static int copy_file(const struct harvest *harvest, const char *path, int64_t *room)
{
    struct stat status;
    const char *spare = arena_format(".tsjail-%s", random_hex(6));
    AUTO_CLOSE from = open_no_links(harvest->from, path + 1, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (from < 0 || fstat(from, &status) < 0)
        return -1;
    errno = EFBIG;
    if (!S_ISREG(status.st_mode) || (*room -= status.st_size) < 0)
        return -1;
    AUTO_CLOSE folder =
        make_folders_without_links(path_parent(arena_format("%s%s", harvest->to, path)));
    AUTO_CLOSE to = folder < 0 ? -1
                               : open_no_links(folder, spare, O_WRONLY | O_CREAT | O_EXCL,
                                               status.st_mode & S_IXUSR ? 0777 : 0666);
    if (to >= 0 && copy_with_holes(from, to, status.st_size) == 0 &&
        renameat(folder, spare, folder, path_name(path)) == 0)
        return 0;
    int cause = errno;
    unlinkat(folder, spare, 0);
    errno = cause;
    return -1;
}

static void note_gaps(const struct harvest *harvest, struct facts *facts)
{
    for (size_t i = 0; i < harvest->globs.count; i++)
        if (!harvest->matched[i])
            APPEND(&facts->notices, arena_format("nothing was exported for %s: no file matches it",
                                                 facts->spec->exports.items[i].value));
    strings named = {harvest->left_out.items, MIN(harvest->left_out.count, MOST_NAMED)};
    if (named.count)
        APPEND(&facts->notices, arena_format("only plain files are exported, and none that is "
                                             "hidden or protected: left out %s%s",
                                             join(&named, ", "),
                                             and_more(harvest->left_out.count - named.count + 1)));
}

/* Threat: the workspace has a link where the files are to go. */
static const char *destination(const struct grants *grants, struct error *error)
{
    struct resolved found;
    path_resolve(with_workspace(grants->spec->export_to, grants->workspace), &found);
    return trust_check_links(&grants->trust, &found, error) < 0 ? NULL : found.path;
}

/* An export is a write, so it spares what a run that could write there would protect or hide. */
static const struct grants *grants_as_written(const struct grants *grants, const char *folder,
                                              struct error *error)
{
    struct spec *spec = arena_alloc(sizeof *spec);
    struct grants *as_written = arena_alloc(sizeof *as_written);
    *spec = *grants->spec;
    spec->workspace_mode = WORKSPACE_WRITE;
    spec->rw = spec->ro = spec->env_files = spec->policies = (entries){0};
    while (!path_exists(folder))
        folder = path_parent(folder);
    APPEND(&spec->rw, (struct entry){folder});
    return grants_resolve_profile(as_written, spec, grants, error) < 0 ? NULL : as_written;
}

int export_prepare(struct run *run, struct error *error)
{
    if (!run->grants.spec->exports.count)
        return 0;
    const char *to = destination(&run->grants, error);
    if (!to)
        return with_place(error, "%s", spec_origin(run->grants.spec, "export-to").place);
    if (!(run->exports_as_written = grants_as_written(&run->grants, to, error)))
        return -1;
    if (is_protected(run->exports_as_written, to)) {
        error_set(error, "%s is hidden or protected, so nothing is exported there", to);
        return with_hint(error, "choose another --export-to");
    }
    AUTO_CLOSE folder = make_folders_without_links(to);
    if (folder < 0 || faccessat(folder, ".", W_OK, 0) < 0 || trust_record_writable(to) < 0)
        return fail_errno(error, "cannot export to %s", to);
    run->exports_to = to;
    run->exports_from = sandbox_open_folder(&run->sandbox, run->sandbox.plan->workspace);
    return run->exports_from < 0 ? fail_errno(error, "cannot open the workspace, to export from it")
                                 : 0;
}

int export_files(struct run *run, struct error *error)
{
    struct facts *facts = &run->job.facts;
    struct harvest harvest = {&run->grants, run->exports_as_written, run->exports_from,
                              run->exports_to};
    int64_t room = facts->spec->export_size;
    if (harvest.from < 0)
        return 0;
    FOR_EACH(glob, &facts->spec->exports)
        APPEND(&harvest.globs, export_glob(glob->value));
    harvest.matched = arena_alloc(harvest.globs.count);
    if (search(&harvest, "/", false, 0, error) < 0)
        return -1;
    note_gaps(&harvest, facts);
    FOR_EACH(path, &harvest.files) {
        const void *mark = arena_mark();
        if (copy_file(&harvest, *path, &room) < 0)
            return errno == ELOOP
                       ? fail(error, "cannot export %s: a folder on its way in %s is a link",
                              *path + 1, harvest.to)
                       : fail_errno(error, "cannot export %s to %s", *path + 1, harvest.to);
        arena_release(mark);
        if (facts->exported.count < MOST_LISTED)
            APPEND(&facts->exported, *path + 1);
    }
    return 0;
}
