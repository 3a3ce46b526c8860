#include "policy/bounds.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"

static bool in_class(const unsigned char *class, unsigned char byte)
{
    for (; *class; class ++) {
        bool is_range = class[1] == '-' && class[2];
        if (is_range ? byte >= class[0] && byte <= class[2] : byte == *class)
            return true;
        class += is_range ? 2 : 0;
    }
    return false;
}

/* Resolves one name at a time. Threat: a link, or a .. after a missing folder, leads out of the
 * workspace. */
static const char *destination(const char *folder, const char *path)
{
    strings names = split(path, "/");
    folder = path[0] == '/' ? "/" : folder;
    FOR_EACH(name, &names) {
        if (equal(*name, ".."))
            folder = path_parent(folder);
        else if (!equal(*name, "."))
            folder = path_exists(folder) ? path_real(path_join(folder, *name))
                                         : path_join(folder, *name);
    }
    return folder;
}

static bool leaves_workspace(const struct command *command, const char *path)
{
    return *path && !equal(path, "/dev/null") &&
           (path[0] == '~' || !path_within(destination(command->cwd, path), command->workspace));
}

/* A path may stand alone, after an = or an @, or joined to a short option. */
static bool names_outside(const struct command *command, const char *argument)
{
    const char *equals = strchr(argument, '=');
    if (equals && leaves_workspace(command, equals + 1))
        return true;
    if (argument[0] != '-')
        return leaves_workspace(command, argument + (argument[0] == '@'));
    const char *joined = argument + strcspn(argument, "./~=");
    return argument[1] != '-' && *joined != '=' && leaves_workspace(command, joined);
}

const char *bounds_breach(const struct bounds *bounds, const struct command *command)
{
    for (size_t i = 1; i < command->argv.count; i++) {
        const char *argument = command->argv.items[i];
        if (bounds->longest && (int64_t)strlen(argument) > bounds->longest)
            return arena_format("argument %zu is longer than %lld bytes", i,
                                (long long)bounds->longest);
        for (const char *byte = argument; bounds->characters && *byte; byte++)
            if (!in_class((const unsigned char *)bounds->characters, (unsigned char)*byte))
                return arena_format("argument %zu may hold only the characters %s", i,
                                    bounds->characters);
        if (bounds->in_workspace &&
            (strlen(argument) > LONGEST_MATCH || names_outside(command, argument)))
            return arena_format("argument %zu is a path outside the workspace", i);
    }
    return NULL;
}
