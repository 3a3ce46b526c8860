#include "changes/change.h"

const char *change_kind(const struct change *change)
{
    mode_t staged = change->modes[STAGED], host = change->modes[HOST];
    if (!staged || !host)
        return staged ? "added" : "deleted";
    return (staged ^ host) & S_IFMT ? "replaced" : "modified";
}

const char *change_type(const struct change *change)
{
    mode_t mode = change->modes[STAGED] ?: change->modes[HOST];
    return S_ISDIR(mode)   ? "folder"
           : S_ISLNK(mode) ? "symlink"
           : S_ISREG(mode) ? "file"
                           : "special";
}

const char *change_mode(const struct change *change)
{
    mode_t staged = change->modes[STAGED], host = change->modes[HOST];
    mode_t new = staged &APPLIED_MODE_BITS,
           old = host &(S_ISDIR(host) ? APPLIED_MODE_BITS : ALLPERMS);
    if (!S_ISREG(staged) && !S_ISDIR(staged))
        return NULL;
    if (!((staged ^ host) & S_IFMT))
        return old == new ? NULL : arena_format("mode %04o -> %04o", old, new);
    return new == (S_ISDIR(staged) ? 0755 : 0644) ? NULL : arena_format("mode %04o", new);
}

const char *change_why_held(const struct change *change)
{
    return change->special ? "special files are never applied"
           : change->hidden
               ? "it is hidden from the jail; review it with --include-protected, and add that"
           : change->protected ? "the host may run it; review it, then add --include-protected"
                               : "it depends on another path that is held back";
}
