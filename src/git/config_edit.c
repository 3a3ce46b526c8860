#include "git/config_edit.h"

#include "base/buffer.h"
#include "base/map.h"
#include "base/regex.h"
#include "base/text.h"

#define PLAIN_BYTE "[^\\x00-\\x08\\x0a-\\x1f\\x7f\"\\\\]"
#define PLAIN_TEXT "(?:" PLAIN_BYTE "++|\"" PLAIN_BYTE "*+\")*+"
#define PLAIN_LINE                                                                                 \
    "\\A[ \\t]*(?:[#;][^\\r]*|\\[[A-Za-z0-9-]+(?: \"" PLAIN_BYTE "+\")?\\]|"                       \
    "[A-Za-z][A-Za-z0-9-]*[ \\t]*=" PLAIN_TEXT ")?\\z"

/* The keys that git itself writes with capitals. */
#define SPELLINGS                                                                                  \
    "hooksPath worktreeConfig sparseCheckout sparseCheckoutCone pushRemote pushDefault tagOpt"

const char *git_key_name(const struct git_key_change *change)
{
    return arena_format("%s.%s%s%s", change->section, change->subsection,
                        *change->subsection ? "." : "", change->name);
}

static struct git_config parsed(const char *text)
{
    struct git_config config = {FOLLOW_NO_INCLUDES};
    git_config_parse(&config, "", text);
    return config;
}

bool git_config_is_editable(const char *text)
{
    enum { MOST_SETTINGS = 4096, MOST_NAME_BYTES = 512 };
    const void *mark = arena_mark();
    struct git_config config = parsed(text);
    bool fits = !config.incomplete && config.settings.count <= MOST_SETTINGS;
    for (size_t i = 0; fits && i < config.settings.count; i++) {
        const struct git_setting *setting = &config.settings.items[i];
        fits = strlen(setting->section) + strlen(setting->subsection) + strlen(setting->name) <=
               MOST_NAME_BYTES;
    }
    arena_release(mark);
    return fits;
}

static const char *section_id(const char *section, const char *subsection)
{
    return arena_format("%s\n%s", section, subsection);
}

static const char *key_id(const char *section, const char *subsection, const char *name)
{
    return arena_format("%s\n%s\n%s", section, subsection, name);
}

static bool same_values(const strings *a, const strings *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++)
        if (strcmp(a->items[i], b->items[i]) != 0)
            return false;
    return a->count == b->count;
}

git_key_changes git_config_changes(const char *before, const char *after)
{
    git_key_changes all = {0}, changed = {0};
    struct map places = {0};
    for (int is_after = false; is_after <= true; is_after++) {
        struct git_config config = parsed(is_after ? after : before);
        FOR_EACH(setting, &config.settings) {
            const char *id = key_id(setting->section, setting->subsection, setting->name);
            struct git_key_change *key = ITEM_FOR(
                &all, &places, id,
                (struct git_key_change){setting->section, setting->subsection, setting->name});
            strings *values = is_after ? &key->after : &key->before;
            APPEND(values, setting->value);
        }
    }
    FOR_EACH(key, &all)
        if (!same_values(&key->before, &key->after))
            APPEND(&changed, *key);
    return changed;
}

static void add_escaped(struct buffer *out, const char *text, bool in_quotes)
{
    buffer_add(out, in_quotes ? "\"" : "");
    for (; *text; text++)
        if (*text == '\n')
            buffer_add(out, "\\n");
        else
            buffer_format(out, strchr("\"\\", *text) ? "\\%c" : "%c", *text);
    buffer_add(out, in_quotes ? "\"" : "");
}

static void end_line(struct buffer *out)
{
    if (out->size && out->data[out->size - 1] != '\n')
        buffer_add(out, "\n");
}

static void add_heading(struct buffer *out, const struct git_key_change *key)
{
    end_line(out);
    buffer_format(out, "[%s%s", key->section, *key->subsection ? " " : "");
    add_escaped(out, key->subsection, *key->subsection);
    buffer_add(out, "]\n");
}

static const char *spelled(const char *name)
{
    strings spellings = split(SPELLINGS, " ");
    FOR_EACH(spelling, &spellings)
        if (!strcasecmp(*spelling, name))
            return *spelling;
    return name;
}

static void add_values(struct buffer *out, const struct git_key_change *key)
{
    FOR_EACH(value, &key->after) {
        end_line(out);
        buffer_format(out, "\t%s = ", spelled(key->name));
        add_escaped(out, *value,
                    strpbrk(*value, "#;\t\r\v\f") || **value == ' ' || ends_with(*value, " "));
        buffer_add(out, "\n");
    }
}

struct rewriter {
    const char *text;
    const git_key_changes *list;
    struct map changed; /* by key: 1 + the index in `list` */
    bool *written;      /* by that index */
    size_t copied;      /* how much of the text has been copied or passed over */
    struct buffer out;
};

static void copy_up_to(struct rewriter *rewriter, size_t end)
{
    if (end > rewriter->copied)
        buffer_append(&rewriter->out, rewriter->text + rewriter->copied, end - rewriter->copied);
    rewriter->copied = end;
}

static void write_once(struct rewriter *rewriter, size_t index)
{
    if (!rewriter->written[index])
        add_values(&rewriter->out, &rewriter->list->items[index]);
    rewriter->written[index] = true;
}

static void write_rest_of_section(struct rewriter *rewriter, const char *section,
                                  const char *subsection)
{
    FOR_EACH(key, rewriter->list)
        if (!strcmp(key->section, section) && !strcmp(key->subsection, subsection))
            write_once(rewriter, (size_t)(key - rewriter->list->items));
}

/* The settings below one heading. As in git, the heading goes when its last setting does. */
static void rewrite_section(struct rewriter *rewriter, const struct git_setting *first,
                            const struct git_setting *end, bool is_last_of_its_name)
{
    copy_up_to(rewriter, first->heading.start);
    size_t without_heading = rewriter->out.size;
    copy_up_to(rewriter, first->heading.end);
    size_t with_heading = rewriter->out.size;
    for (const struct git_setting *setting = first; setting < end; setting++) {
        size_t place = map_find(&rewriter->changed,
                                key_id(setting->section, setting->subsection, setting->name));
        copy_up_to(rewriter, place ? setting->line.start : setting->line.end);
        rewriter->copied = setting->line.end;
        if (place)
            write_once(rewriter, place - 1);
    }
    if (is_last_of_its_name)
        write_rest_of_section(rewriter, first->section, first->subsection);
    if (rewriter->out.size == with_heading)
        buffer_resize(&rewriter->out, without_heading);
}

const char *git_config_with(const char *text, const git_key_changes *list)
{
    struct git_config config = parsed(text);
    struct rewriter rewriter = {text, list, .written = arena_alloc(list->count + 1)};
    struct map section_ends = {0};
    const struct git_setting *all = config.settings.items;
    FOR_EACH(key, list)
        map_put(&rewriter.changed, key_id(key->section, key->subsection, key->name),
                (size_t)(key - list->items) + 1);
    for (size_t i = 0; i < config.settings.count; i++)
        map_put(&section_ends, section_id(all[i].section, all[i].subsection), i + 1);
    for (size_t first = 0, end = 0; first < config.settings.count; first = end) {
        while (end < config.settings.count && all[end].heading.end == all[first].heading.end)
            end++;
        const char *id = section_id(all[first].section, all[first].subsection);
        rewrite_section(&rewriter, all + first, all + end, map_find(&section_ends, id) == end);
    }
    copy_up_to(&rewriter, strlen(text));
    FOR_EACH(key, list)
        if (key->after.count && !rewriter.written[key - list->items]) {
            add_heading(&rewriter.out, key);
            write_rest_of_section(&rewriter, key->section, key->subsection);
        }
    return buffer_to_arena(&rewriter.out);
}

bool git_config_adds_plain_lines(const char *before, const char *after)
{
    static struct regex *plain;
    plain = plain ?: regex_compile(PLAIN_LINE, REGEX_BYTES, &(struct error){0});
    strings old = split(before, "\n"), new = split(after, "\n");
    struct map known = {0};
    bool is_plain = git_config_is_editable(after);
    FOR_EACH(line, &old)
        map_put(&known, *line, true);
    FOR_EACH(line, &new)
        is_plain &= map_find(&known, *line) ||
                    regex_find(plain, *line, strlen(*line), 0, NULL) == REGEX_MATCH;
    return is_plain;
}
