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

#define SECRET_WORDS "passw|passphrase|secret|token|credential|key=|key:|-key |authorization|bearer"

/* Such as the token in https://host/TOKEN/simple. */
static bool has_opaque_part(const char *url)
{
    enum { SHORTEST = 16 };
    strings parts = split(url, "/.,\"' \n");
    FOR_EACH(part, &parts)
        if (strchr(*part, '?') || (strlen(*part) >= SHORTEST && strpbrk(*part, "0123456789")))
            return true;
    return false;
}

/* It is a guess, and errs toward yes. */
bool looks_secret(const char *text)
{
    const char *url = strstr(text, "://"), *colon = strchr(text, ':');
    if (text[0] == '/' && !url && !strpbrk(text, " ="))
        return false; /* paths */
    return (colon && colon[strcspn(colon, "@ ")] == '@') || (url && has_opaque_part(url)) ||
           text_mentions(text, SECRET_WORDS) || !equal(masked(text), text);
}

/* Cuts off a comment, and returns how many brackets the line leaves open. */
static int scan_line(char *line)
{
    int depth = 0;
    char quote = 0;
    for (char *at = line; *at; at++) {
        if (quote)
            quote = (char)(*at == quote ? 0 : quote);
        else if (*at == '"' || *at == '\'')
            quote = *at;
        else if (strchr("#;", *at) && (at == line || strchr(" \t", at[-1])))
            *at = '\0';
        else
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (!*at)
            break;
    }
    return depth;
}

/* pip's lists go on in indented lines. */
static bool is_continued(const char *rest)
{
    return (*rest == ' ' || *rest == '\t') && rest[strcspn(rest, "=[\n")] != '=' &&
           rest[strcspn(rest, "=[\n")] != '[';
}

/* With the lines that belong to it. One that never closes would take in the rest, and is dropped.
 */
static const char *take_setting(char *line, char **rest)
{
    struct buffer setting = {0};
    int depth = scan_line(line);
    buffer_add(&setting, line);
    while (*rest && (depth > 0 || is_continued(*rest))) {
        depth += scan_line(line = strsep(rest, "\n"));
        buffer_format(&setting, "\n%s", line);
    }
    const char *text = buffer_to_arena(&setting);
    return depth > 0 ? "" : text;
}

static bool is_wanted(const strings *keys, const char *section, const char *setting)
{
    const char *key = trim(arena_copy_n(setting, strcspn(setting, "=")));
    FOR_EACH(glob, keys)
        if (strchr(setting, '=') &&
            fnmatch(*glob, *section ? arena_format("%s.%s", section, key) : key, 0) == 0)
            return true;
    return false;
}

const char *wanted_settings(const char *text, const strings *keys, strings *withheld)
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
        if (!is_wanted(keys, section, setting))
            continue;
        if (looks_secret(setting) || looks_secret(section)) {
            APPEND(withheld, trim(arena_copy_n(setting, strcspn(setting, "="))));
            continue;
        }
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
    strings withheld = {0};
    if (path_resolve(path, &found) < 0 || !S_ISREG(found.mode) || grant_over(grants, path))
        return;
    /* A link into a dotfiles repository is the user's own. One in an untrusted folder is not. */
    if (!trust_planted_link(&grants->trust, &found) &&
        read_text_file(found.path, MIB, &text, &(struct error){0}) == 0)
        APPEND(&grants->texts, (struct granted_text){path, wanted_settings(text, keys, &withheld)});
    /* Threat: with its private registry gone, a tool installs a stranger's package of that name. */
    if (withheld.count && spec_has_network(grants->spec))
        APPEND(&grants->notices,
               arena_format("%s%s in %s is not in force, since it may hold a secret: if the "
                            "command should have it, name the file with --ro",
                            withheld.items[0], and_more(withheld.count), path));
}
