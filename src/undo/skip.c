/* Which paths a scan leaves out: what --undo-skip matches, unless git tracks it. */
#include <fnmatch.h>

#include "base/path.h"
#include "undo/internal.h"

/* As in .gitignore, a glob that ends in / matches only folders. */
static bool matches_skip(const struct undo_settings *settings, const char *path, bool is_folder)
{
    FOR_EACH(entry, &settings->skipped) {
        const char *glob = *entry + (starts_with(*entry, "**/") ? 3 : 0);
        if (is_folder && ends_with(glob, "/"))
            glob = arena_copy_n(glob, strlen(glob) - 1);
        bool anchored = strchr(glob, '/');
        if (fnmatch(glob + (starts_with(glob, "./") ? 2 : 0), anchored ? path : path_name(path),
                    FNM_PATHNAME) == 0)
            return !git_folder_of(path); /* a branch may have any name */
    }
    return false;
}

/* What was recorded stays so, or `git rm --cached` would put the file beyond undo. A folder that
 * git tracks itself is a nested repository, which the host's git enters. */
uint32_t skip_flags(struct skipper *skipper, uint32_t parent_flags, const char *path,
                    bool is_folder, bool was_recorded)
{
    bool is_git = !strcasecmp(path_name(path), ".git");
    if (parent_flags & SKIPPED)
        return SKIPPED | (is_git ? SKIPPED_GIT : parent_flags & SKIPPED_GIT);
    if (is_git)
        return 0;
    if (!(parent_flags & MIXED) && !matches_skip(&skipper->store->settings, path, is_folder))
        return 0;
    const char *absolute = host_path(&skipper->store->sides, path);
    if ((was_recorded && !is_folder) || git_tracks_path(&skipper->tracked, absolute, false))
        return 0;
    return is_folder && (was_recorded || git_tracks_path(&skipper->tracked, absolute, true))
               ? MIXED
               : SKIPPED;
}
