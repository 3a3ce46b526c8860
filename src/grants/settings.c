/*
 * A tool's settings file often holds its credentials too. So the command gets a copy with only the
 * keys that a toolchain rule names. It reads the lines of INI, TOML and .npmrc files alike.
 */
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/units.h"
#include "grants/internal.h"

bool looks_secret(const char *text)
{
    const char *url = strstr(text, "://");
    return (url && strchr(url, '@')) || !equal(masked(text), text);
}

static int open_brackets(const char *line)
{
    int depth = 0;
    for (; *line && *line != '#'; line++)
        depth += (*line == '[' || *line == '{') - (*line == ']' || *line == '}');
    return depth;
}

/* With the lines that follow, while a bracket is open. */
static const char *take_setting(char *line, char **rest)
{
    AUTO_BUFFER setting = {0};
    buffer_add(&setting, line);
    for (int depth = open_brackets(line); depth > 0 && *rest; depth += open_brackets(line))
        buffer_format(&setting, "\n%s", line = strsep(rest, "\n"));
    return arena_copy(setting.data ?: "");
}

static bool is_wanted(const strings *keys, const char *section, const char *setting)
{
    const char *key = trim(arena_copy_n(setting, strcspn(setting, "=")));
    FOR_EACH(glob, keys)
        if (strchr(setting, '=') && *key != '#' && *key != ';' &&
            fnmatch(*glob, *section ? arena_format("%s.%s", section, key) : key, 0) == 0)
            return !looks_secret(setting);
    return false;
}

const char *wanted_settings(const char *text, const strings *keys)
{
    struct buffer kept = {0};
    const char *section = "", *heading = NULL;
    for (char *rest = arena_copy(text), *line; (line = strsep(&rest, "\n"));) {
        line = trim(line);
        if (line[0] == '[') {
            heading = line;
            line += strspn(line, "[ ");
            section = trim(arena_copy_n(line, strcspn(line, "]")));
            continue;
        }
        const char *setting = take_setting(line, &rest);
        if (!is_wanted(keys, section, setting) || looks_secret(section))
            continue;
        if (heading)
            buffer_format(&kept, "%.*s\n", (int)strcspn(heading, "#"), heading);
        buffer_format(&kept, "%s\n", setting);
        heading = NULL;
    }
    return buffer_to_arena(&kept);
}

void show_settings(struct grants *grants, const char *path, const strings *keys)
{
    struct resolved found;
    char *text;
    if (path_resolve(path, &found) < 0 || !S_ISREG(found.mode) || grant_over(grants, path))
        return;
    /* A link into a dotfiles repository is the user's own. One in an untrusted folder is not. */
    if (!trust_planted_link(&grants->trust, &found) &&
        read_text_file(found.path, MIB, &text, &(struct error){0}) == 0)
        APPEND(&grants->texts, (struct granted_text){path, wanted_settings(text, keys)});
}
