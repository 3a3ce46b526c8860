#include "git/config.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/host.h"
#include "base/path.h"
#include "base/text.h"

enum { MOST_BYTES = 4 << 20, SETTING_BYTES = 64, MOST_FILES = 1000, MOST_VARIABLES = 1000 };

struct reader {
    const char *at;
    const char *section, *subsection;
    const char *text;
    struct git_span line, heading;
};

static struct git_span span_from(const struct reader *reader, const char *start)
{
    const char *end = reader->at + strspn(reader->at, " \t\r");
    while (start > reader->text && strchr(" \t", start[-1]))
        start--;
    end = *end == '\n' ? end + 1 : reader->at;
    return (struct git_span){(size_t)(start - reader->text), (size_t)(end - reader->text)};
}

static const char *take_name(struct reader *reader, const char *also)
{
    const char *start = reader->at;
    while (isalnum((unsigned char)*reader->at) || (*reader->at && strchr(also, *reader->at)))
        reader->at++;
    return lower_case(arena_copy_n(start, (size_t)(reader->at - start)));
}

static bool at_line_end(const char *at)
{
    return !*at || *at == '\n' || starts_with(at, "\r\n");
}

/* [section], [section "subsection"] or [section.subsection] */
static void take_heading(struct reader *reader)
{
    struct buffer subsection = {0};
    const char *start = reader->at++;
    reader->section = take_name(reader, "-");
    reader->at += strspn(reader->at, " \t");
    bool quoted = *reader->at == '"';
    for (reader->at += quoted; !at_line_end(reader->at) && *reader->at != (quoted ? '"' : ']');
         reader->at++) {
        reader->at += *reader->at == '\\' && !at_line_end(reader->at + 1);
        buffer_append(&subsection, reader->at, 1);
    }
    reader->at += quoted && *reader->at == '"';
    reader->at += *reader->at == ']';
    reader->subsection = buffer_to_arena(&subsection);
    reader->heading = span_from(reader, start);
}

/* Adds what a backslash stands for. Before a line's end, it joins the next line on. */
static void take_escape(struct reader *reader, struct buffer *value)
{
    static const char letters[] = "ntb", bytes[] = "\n\t\b";
    if (at_line_end(reader->at)) {
        reader->at += *reader->at == '\r';
        reader->at += *reader->at == '\n';
        return;
    }
    const char *letter = strchr(letters, *reader->at);
    buffer_append(value, letter ? &bytes[letter - letters] : reader->at, 1);
    reader->at++;
}

static const char *take_value(struct reader *reader)
{
    AUTO_BUFFER value = {0};
    size_t kept = 0; /* up to the last byte that is not a bare blank */
    for (bool quoted = false; !at_line_end(reader->at) && (quoted || !strchr("#;", *reader->at));) {
        char byte = *reader->at++;
        bool blank = !quoted && isspace((unsigned char)byte);
        if (byte == '"')
            quoted = !quoted;
        else if (byte == '\\')
            take_escape(reader, &value);
        else if (!blank || value.size)
            buffer_append(&value, &byte, 1);
        kept = blank ? kept : value.size;
    }
    return arena_copy_n(value.data, kept);
}

const char *git_config_path(const char *folder, const char *value)
{
    const char *by_name = arena_format("~%s/", caller_name());
    value += starts_with(value, ":(optional)") ? strlen(":(optional)") : 0;
    if (starts_with(value, "~/") || starts_with(value, by_name))
        return arena_format("%s%s", caller_home(), strchr(value, '/'));
    return path_join(folder, value);
}

static bool matches_git_folder(const struct git_config *config, const char *condition)
{
    bool any_case = starts_with(condition, "gitdir/i:");
    if (!config->git_folder || (!any_case && !starts_with(condition, "gitdir:")) ||
        strlen(condition) > PATH_MAX)
        return false;
    const char *pattern = git_config_path("*", strchr(condition, ':') + 1);
    return !fnmatch(arena_format("%s%s", pattern, ends_with(pattern, "/") ? "*" : ""),
                    config->git_folder, any_case ? FNM_CASEFOLD : 0);
}

static void add_setting(struct git_config *config, const char *file, const struct reader *place,
                        const char *name, const char *value)
{
    APPEND(&config->settings, (struct git_setting){place->section, name, value, place->subsection,
                                                   config->reading, place->line, place->heading});
    bool conditional = equal(place->section, "includeif");
    if (config->includes == FOLLOW_NO_INCLUDES || !equal(name, "path") || !*value ||
        (!conditional && !equal(place->section, "include")))
        return;
    if (config->files.count >= MOST_FILES)
        config->incomplete = true;
    else if (!conditional || config->includes == FOLLOW_ALL_INCLUDES ||
             matches_git_folder(config, place->subsection))
        git_config_read(config, git_config_path(path_parent(file), value));
}

static void take_setting(struct git_config *config, const char *file, struct reader *reader)
{
    const char *start = reader->at, *value = NULL;
    const char *name = isalpha((unsigned char)*start) ? take_name(reader, "-") : NULL;
    reader->at += strspn(reader->at, " \t");
    if (name && *reader->at == '=') {
        reader->at++;
        value = take_value(reader);
    } else if (name && !equal(name, "path")) {
        value = "true";
    }
    reader->at += strcspn(reader->at, "\n");
    reader->line = span_from(reader, start);
    if (value)
        add_setting(config, file, reader, name, value);
}

/* Git stops at a bad line. This parser goes on, which can only find more files to protect. */
void git_config_parse(struct git_config *config, const char *file, const char *text)
{
    struct reader reader = {text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0), "", "", text};
    while (*(reader.at += strspn(reader.at, " \t\r\n"))) {
        if (!strchr("#;", *reader.at) && (config->bytes += SETTING_BYTES) > MOST_BYTES) {
            config->incomplete = true;
            return;
        }
        if (*reader.at == '[') {
            take_heading(&reader);
            continue;
        }
        take_setting(config, file, &reader);
    }
}

void git_config_read(struct git_config *config, const char *file)
{
    AUTO_BUFFER text = {0};
    struct stat status;
    if (strlen(file) >= PATH_MAX || strings_contain(&config->files, file))
        return;
    APPEND(&config->files, file);
    /* Opening a device or a pipe can itself have an effect. */
    if (stat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    bool whole = fd < 0 || read_all(fd, &text, MOST_BYTES - MIN(config->bytes, MOST_BYTES)) == 0;
    close_fd(&fd);
    config->incomplete |= !whole;
    config->bytes = whole ? config->bytes + text.size : MOST_BYTES;
    /* Git reads past a NUL in a comment. */
    for (size_t i = 0; i < text.size; i++)
        text.data[i] = (char)(text.data[i] ?: '#');
    strings outer = config->reading;
    config->reading = (strings){0};
    if (config->includes == FOLLOW_MATCHING_INCLUDES) { /* nothing else needs it */
        APPEND_ALL(&config->reading, &outer);
        APPEND(&config->reading, file);
    }
    git_config_parse(config, file, buffer_text(&text));
    config->reading = outer;
}

static void read_environment(struct git_config *config)
{
    long count = strtol(nonempty_env("GIT_CONFIG_COUNT") ?: "0", NULL, 10);
    for (long i = 0; i < count && i < MOST_VARIABLES; i++) {
        const char *key = nonempty_env(arena_format("GIT_CONFIG_KEY_%ld", i)) ?: "";
        const char *value = nonempty_env(arena_format("GIT_CONFIG_VALUE_%ld", i));
        const char *first = strchr(key, '.'), *last = strrchr(key, '.');
        if (!value || !first)
            continue;
        struct reader place = {
            .section = lower_case(arena_copy_n(key, (size_t)(first - key))),
            .subsection = first == last ? "" : arena_copy_n(first + 1, (size_t)(last - first - 1))};
        add_setting(config, "/", &place, lower_case(last + 1), value);
    }
}

void git_config_read_global(struct git_config *config)
{
    const char *system = nonempty_env("GIT_CONFIG_SYSTEM"),
               *own = nonempty_env("GIT_CONFIG_GLOBAL");
    bool all = config->includes == FOLLOW_ALL_INCLUDES;
    bool no_system = !all && nonempty_env("GIT_CONFIG_NOSYSTEM");
    const char *files[] = {
        no_system || (system && !all) ? NULL : "/etc/gitconfig", no_system ? NULL : system,
        own && !all ? NULL : path_join(path_parent(config_folder()), "git/config"),
        own && !all ? NULL : path_join(caller_home(), ".gitconfig"), own};
    for (size_t i = 0; i < COUNT(files); i++)
        if (files[i])
            git_config_read(config, *files[i] == '/' ? files[i] : path_absolute(files[i]));
    read_environment(config);
}

const char *git_config_last(const struct git_config *config, const char *section, const char *name)
{
    const char *value = NULL;
    FOR_EACH(setting, &config->settings)
        if (equal(setting->section, section) && equal(setting->name, name))
            value = setting->value;
    return value;
}
