#include "plan/gitconfig.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"

enum { MOST_BYTES = 256 << 10, MOST_INCLUDES = 16 };

struct lookup {
    const char *name, *git_folder, *value;
    int includes;
};

static char *unquote(char *text)
{
    char *start = trim(text), *out = start;
    bool quoted = false;
    for (const char *in = start; *in && (quoted || !strchr("#;", *in)); in++) {
        if (*in == '"')
            quoted = !quoted;
        else
            *out++ = *(*in == '\\' && in[1] ? ++in : in);
    }
    *out = '\0';
    return trim(start);
}

static const char *with_home(const char *path)
{
    return starts_with(path, "~/") ? path_join(caller_home(), path + 2) : path;
}

static bool includes_here(const struct lookup *lookup, const char *section)
{
    const char *colon = strchr(section, ':');
    if (!colon || strncasecmp(section, "includeIf gitdir", strlen("includeIf gitdir")) != 0)
        return !strcasecmp(section, "include");
    const char *pattern = with_home(colon + 1);
    pattern = arena_format("%s%s%s", *pattern == '/' ? "" : "*/", pattern,
                           ends_with(pattern, "/") ? "*" : "");
    return lookup->git_folder &&
           !fnmatch(pattern, lookup->git_folder, colon[-1] == 'i' ? FNM_CASEFOLD : 0);
}

static void read_config(struct lookup *lookup, const char *file)
{
    AUTO_BUFFER text = {0};
    AUTO_CLOSE fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || read_all(fd, &text, MOST_BYTES) < 0)
        return;
    const char *section = "";
    strings lines =
        split(buffer_text(&text) + (starts_with(buffer_text(&text), "\xef\xbb\xbf") ? 3 : 0), "\n");
    FOR_EACH(raw, &lines) {
        char *line = trim((char *)*raw);
        if (*line == '[' && strchr(line, ']'))
            section = unquote(strsep(&line, "]") + 1);
        const char *key = trim(strsep(&line, "="));
        if (line && !strcasecmp(arena_format("%s.%s", section, key), lookup->name))
            lookup->value = with_home(unquote(line));
        else if (line && !strcasecmp(key, "path") && includes_here(lookup, section) &&
                 lookup->includes++ < MOST_INCLUDES)
            read_config(lookup, path_join(path_parent(file), with_home(unquote(line))));
    }
}

const char *git_config_value(const char *file, const char *name, const char *git_folder,
                             const char *otherwise)
{
    struct lookup lookup = {name, git_folder, otherwise, 0};
    read_config(&lookup, file);
    return lookup.value;
}
