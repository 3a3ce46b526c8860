/* What the jail covers up in the trees that it shows: --hide, and tsjail's own files. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"
#include "grants/internal.h"

#define OWN_FILES "tsjail's own files"

static void protect_link(struct grants *grants, const char *link)
{
    const struct path_grant *over = grant_over(grants, link);
    if (over && over->writable && grants_show(grants, link))
        grants_add(grants, (struct path_grant){GRANT_PROTECTED, link, .optional = true,
                                               .is_link = true, .rank = RANK_CONFIG});
}

/* Threat: a command makes a folder unreadable, so that the next run finds nothing to hide in it,
 * and then opens it again. */
static int check_unlocked(const struct grants *grants, const char *path, struct error *error)
{
    for (path = path_real(path); !equal(path, "/"); path = path_parent(path)) {
        const struct path_grant *over = grant_over(grants, path);
        struct stat status;
        if (!over || !over->writable || !grants_show(grants, path) || lstat(path, &status) < 0 ||
            !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
            access(path, R_OK | X_OK) == 0)
            continue;
        error_set(error, "%s cannot be read, so what is hidden or protected in it cannot be found",
                  path);
        return with_hint(error, "run chmod u+rx %s", shell_quoted(path));
    }
    return 0;
}

static bool holds_a_grant(const struct grants *grants, const char *folder)
{
    FOR_EACH(grant, &grants->paths)
        if ((grant->kind == GRANT_HOST || grant->kind == GRANT_LAYERED) &&
            path_within(grant->path, folder))
            return true;
    return false;
}

/* Threat: a command removes or redirects a link on the way, and the next run hides nothing. */
static int resolve_and_protect_links(struct grants *grants, const char *path,
                                     struct resolved *found)
{
    int status = path_resolve(path, found), cause = errno;
    FOR_EACH(link, &found->links) {
        protect_link(grants, link->path);
        APPEND(&grants->hidden, link->path);
    }
    APPEND(&grants->hidden, found->path);
    errno = cause;
    return status;
}

/* Returns whether there was anything to hide, or -1. */
static int hide(struct grants *grants, const char *path, const char *required_by,
                struct error *error)
{
    struct resolved found;
    if (resolve_and_protect_links(grants, path, &found) < 0)
        return errno == EACCES ? check_unlocked(grants, path, error)
               : errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0
                                                                       : fail_path(error, path);
    if (path_within(grants->cwd, found.path) && !grants->workspace_is_empty) {
        error_set(error, "%s is hidden, and holds the working folder", found.path);
        return with_hint(error, "work in another folder");
    }
    const struct path_grant *over = grant_over(grants, found.path);
    if (!grants_show(grants, found.path) && !holds_a_grant(grants, found.path) &&
        !path_within(found.path, "/proc"))
        return over && over->kind == GRANT_HIDDEN;
    /* A stage may have deleted it, and then there is nothing to see. */
    grants_add(grants,
               (struct path_grant){GRANT_HIDDEN, found.path, .is_folder = S_ISDIR(found.mode),
                                   .optional = over && over->kind == GRANT_LAYERED,
                                   .rank = RANK_HIDE, .required_by = required_by});
    APPEND(&grants->watched, (struct watched_path){found.path, .hidden = true});
    return true;
}

/* A mistyped name also matches nothing, and would leave the real file readable. */
static void note_nothing_hidden(struct grants *grants, const struct entry *entry,
                                const char *pattern)
{
    const char *place = entry->origin.place;
    bool shown = grants_show(grants, path_real(pattern));
    if (shown && entry->origin.by_user && entry->value[0] != '-')
        APPEND(&grants->notices,
               arena_format("%s: nothing is hidden, because there is no %s: check "
                            "the name, or put a - before it",
                            place, pattern));
    else if (!shown && entry->origin.was_relative && entry->origin.by_user)
        APPEND(&grants->notices,
               arena_format("%s: nothing is hidden, because that means %s, outside "
                            "the workspace: start it with " WORKSPACE_VARIABLE "/",
                            place, pattern));
}

/* A built-in profile's exception does not lift what the user hides. */
static bool is_excepted(const struct grants *grants, const struct entry *hiding, const char *path)
{
    FOR_EACH(entry, &grants->spec->unhide)
        if ((entry->origin.by_user || !hiding->origin.by_user) &&
            glob_matches(entry_path(grants, entry), path))
            return true;
    return false;
}

static void drop_hidden_texts(struct grants *grants, const char *pattern)
{
    for (size_t i = grants->texts.count; i--;)
        for (const char *path = grants->texts.items[i].path; !equal(path, "/");
             path = path_parent(path))
            if (glob_matches(pattern, path)) {
                grants->texts.items[i] = grants->texts.items[--grants->texts.count];
                break;
            }
}

static int hide_entry(struct grants *grants, const struct entry *entry, struct error *error)
{
    const char *pattern = entry_path(grants, entry);
    bool deep = is_deep_glob(pattern), excepted = false;
    strings paths = deep ? (strings){0} : path_expand_all(pattern, &grants->resolver->unreadable);
    int hid = false;
    if (deep && expand_deep_glob(grants, pattern, &paths, error) < 0)
        return with_place(error, "%s", entry->origin.place);
    FOR_EACH(path, &paths)
        if (is_excepted(grants, entry, *path))
            excepted = true;
        else if ((hid |= hide(grants, *path, users_place(entry), error)) < 0)
            return with_place(error, "%s", entry->origin.place);
    APPEND(&grants->hidden, pattern);
    drop_hidden_texts(grants, pattern);
    if (!hid && !excepted)
        note_nothing_hidden(grants, entry, pattern);
    return 0;
}

static int hide_own_folder(struct grants *grants, const char *folder, bool must_exist,
                           struct error *error)
{
    const char *real = path_real(folder);
    APPEND(&grants->host_runs, real);
    /* Threat: the command creates tsjail's missing folder, and so configures the next run. */
    if ((grants_write_through(grants, real) || (must_exist && grants_show(grants, real))) &&
        make_folders(real) < 0 && errno != EACCES && errno != EROFS)
        return fail_errno(error, "cannot make %s, to keep it from the command", real);
    return hide(grants, folder, OWN_FILES, error);
}

/* Threat: a command leaves a journal beside the store, which SQLite then replays. */
static void hide_audit_store(struct grants *grants, const char *path)
{
    static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
    struct resolved found;
    resolve_and_protect_links(grants, path, &found);
    const char *store = found.path;
    bool writable = grants_write_through(grants, store);
    if (!grants_show(grants, store))
        return;
    for (size_t i = 0; i < COUNT(suffixes); i++) {
        const char *file = arena_format("%s%s", store, suffixes[i]);
        APPEND(&grants->hidden, file);
        bool journal = i == COUNT(suffixes) - 1;
        if (journal && !writable)
            continue;
        APPEND(&grants->audit_files, file);
        grants_add(grants, (struct path_grant){GRANT_HIDDEN, file, .rank = RANK_HIDE,
                                               .required_by = OWN_FILES});
    }
}

static int hide_own_files(struct grants *grants, struct error *error)
{
    if (hide_own_folder(grants, state_folder(), true, error) < 0 ||
        hide_own_folder(grants, cache_folder(), grants->caches.count, error) < 0 ||
        hide_own_folder(grants, config_folder(), false, error) < 0 ||
        hide_own_folder(grants, SYSTEM_CONFIG_FOLDER, false, error) < 0)
        return -1;
    if (grants->spec->audit_db && !grants->spec->no_audit)
        hide_audit_store(grants, grants->spec->audit_db);
    return 0;
}

int resolve_hidden_paths(struct grants *grants, struct error *error)
{
    FOR_EACH(entry, &grants->spec->hide)
        if (hide_entry(grants, entry, error) < 0)
            return -1;
    FOR_EACH(path, &grants->resolver->unreadable)
        if (check_unlocked(grants, *path, error) < 0)
            return -1;
    FOR_EACH(path, &grants->resolver->beside_tools)
        if (!path_within(grants->workspace, *path) && hide(grants, *path, NULL, error) < 0)
            return -1;
    return hide_own_files(grants, error);
}
