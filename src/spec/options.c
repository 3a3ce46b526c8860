/* Reads and writes a spec through the option table. */
#include "spec/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/host.h"
#include "base/nearest.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/config.h"

#define FIELD(type, spec, option) (*(type *)((char *)(spec) + (option)->offset))

static const struct number_form {
    bool (*parse)(const char *, int64_t *);
    const char *(*format)(int64_t);
    const char *noun, *examples;
} number_forms[] = {
    [OPTION_DURATION] = {parse_duration, format_duration, "a duration", "500ms, 30s, 5m or 1h"},
    [OPTION_SIZE] = {parse_size, format_size, "a size", "64K, 512M or 2G"},
    [OPTION_COUNT] = {parse_count, format_count, "a whole number", "digits, such as 100"},
    [OPTION_THOUSANDTHS] = {parse_thousandths, format_thousandths, "a number", "0.5 or 2"},
};

const struct option *option_named(const char *name)
{
    for (const struct option *option = options; option->name; option++)
        if (equal(option->name, name))
            return option;
    abort();
}

bool option_takes_value(const struct option *option)
{
    return option->argument != NULL;
}

const char *option_inverse(const struct option *option)
{
    if (option->inverse || option_takes_value(option))
        return option->inverse;
    return starts_with(option->name, "no-") ? option->name + 3
                                            : arena_format("no-%s", option->name);
}

int option_find(const char *name, const char *dashes, struct setting *setting, struct error *error)
{
    strings names = {0};
    setting->inverted = false;
    for (setting->option = options; setting->option->name; setting->option++)
        if (equal(setting->option->name, name))
            return 0;
    setting->inverted = true;
    for (setting->option = options; setting->option->name; setting->option++) {
        if (equal(option_inverse(setting->option), name))
            return 0;
        APPEND(&names, setting->option->name);
    }
    error_set(error, "unknown %s \"%s%s\"", *dashes ? "option" : "key", dashes, name);
    if (nearest(name, &names))
        return with_hint(error, "did you mean %s%s?", dashes, nearest(name, &names));
    return with_hint(error, "tsjail --help lists them");
}

static int find_word(const char *choices, const char *word)
{
    strings words = split(choices, "|");
    FOR_EACH(choice, &words)
        if (!strcasecmp(*choice, word))
            return (int)(choice - words.items);
    return -1;
}

static int parse_switch(const struct setting *setting, bool *on, struct error *error)
{
    int index = find_word("false|true|no|yes|off|on|0|1", setting->value);
    if (index < 0) {
        error_set(error, "\"%s\" is not true or false", setting->value);
        return with_hint(error, "write true or false");
    }
    *on = (index % 2 == 1) != setting->inverted;
    return 0;
}

static int parse_number(const struct option *option, const char *text, int64_t *number,
                        struct error *error)
{
    const struct number_form *form = &number_forms[option->kind];
    const char *or_none = option->traits & NEVER_NONE ? "" : ", or none for no limit";
    int64_t value = NONE;
    if ((!*or_none || strcasecmp(text, "none") != 0) && !form->parse(text, &value)) {
        error_set(error, "\"%s\" is not %s", text, form->noun);
        return with_hint(error, "write %s%s", form->examples, or_none);
    }
    bool small = value < option->least;
    if (small || (option->most && value != NONE && value > option->most)) {
        error_set(error, "\"%s\" is too %s", text, small ? "small" : "large");
        return with_hint(error, "give at %s %s%s", small ? "least" : "most",
                         form->format(small ? option->least : option->most), or_none);
    }
    *number = value;
    return 0;
}

static int parse_choice(const struct option *option, const char *text, int *choice,
                        struct error *error)
{
    int index = find_word(option->argument, text);
    if (index >= 0) {
        *choice = index;
        return 0;
    }
    strings words = split(option->argument, "|");
    error_set(error, "\"%s\" is not one of %s", text, join(&words, ", "));
    return with_suggestion(error, text, &words, "choose one of those");
}

const char *option_absolute(const struct setting *setting)
{
    const char *path = setting->value;
    unsigned traits = setting->option->traits;
    if (!(traits & IS_PATH) && !(traits & IS_NAME_OR_FILE && config_is_file(path)))
        return path;
    bool optional = traits & MAY_BE_ABSENT && path[0] == '-';
    path += optional;
    if (equal(path, "~") || starts_with(path, "~/"))
        path = path_join(caller_home(), path + 1 + strspn(path + 1, "/"));
    else if (traits & ANY_DEPTH && starts_with(path, "**/"))
        path = path_join(WORKSPACE_VARIABLE, path);
    /* Only a built-in profile may start a path with a variable: see show_all in grants/shown.c. */
    else if (!starts_with(path, WORKSPACE_VARIABLE) && (path[0] != '$' || setting->origin.by_user))
        path = path_join(setting->folder, path);
    return optional ? arena_format("-%s", path) : path;
}

/* Such as $PWD, ${HOME}, $(pwd), %CD% or ~name, none of which is expanded. "$id.tsx" is a file. */
static bool has_variable(const char *path)
{
    if (path[0] == '%' || (path[0] == '~' && path[1] && path[1] != '/' && path[1] != '$'))
        return true;
    for (const char *at = path; (at = strchr(at, '$')); at++) {
        size_t name = strspn(at + 1, LETTERS_AND_DIGITS "_");
        bool is_folder = name && (at == path || at[-1] == '/') && at[name + 1] == '/';
        if (at[1] == '{' || at[1] == '(' ||
            (is_folder && (at == path || isupper((unsigned char)at[1]))))
            return true;
    }
    return false;
}

static int check_guard(const struct setting *setting, struct error *error)
{
    const char *path = setting->value + (setting->value[0] == '-');
    if (starts_with(path, WORKSPACE_VARIABLE "/"))
        path += strlen(WORKSPACE_VARIABLE);
    if (!equal(path, WORKSPACE_VARIABLE) && has_variable(path)) {
        error_set(error, "%s has a variable that tsjail does not expand", setting->value);
        return with_hint(error,
                         "start it with " WORKSPACE_VARIABLE "/ or ~/, or write the path out");
    }
    if (!setting->is_bare || !strpbrk(path, ",;"))
        return 0;
    error_set(error, "%s would be read as one name", setting->value);
    return with_hint(
        error,
        "give each path its own line, and start a comment with #; or put the name in quotes");
}

static int apply_text(struct spec *spec, const struct setting *setting, struct error *error)
{
    const struct option *option = setting->option;
    const char *value = *setting->value ? arena_copy(option_absolute(setting)) : NULL;
    if (option->traits & IS_GUARD && setting->origin.by_user && check_guard(setting, error) < 0)
        return -1;
    if (value && option->check && option->check(value, error) < 0)
        return -1;
    if (!value && option->traits & NEVER_CLEARED) {
        error_set(error, "the value is empty, and this list cannot be cleared");
        return with_hint(error, "name a file, or drop the option");
    }
    /* As when a variable in `--hide "$KEYS"` is unset. */
    if (!value && option->traits & RESTRICTS)
        APPEND(&spec->notices, arena_format("%s: the value is empty, so the %s list is cleared",
                                            setting->origin.place, option->name));
    struct origin *origin = &spec->origins[option - options];
    origin->was_relative = !strchr("/~$", setting->value[*setting->value == '-']);
    if (option->kind != OPTION_LIST)
        FIELD(const char *, spec, option) = value;
    else if (value)
        APPEND(&FIELD(entries, spec, option), (struct entry){value, *origin});
    else
        FIELD(entries, spec, option) = (entries){0};
    return 0;
}

static void set_mode(struct spec *spec, const struct setting *setting, bool on)
{
    int mode = (int)setting->option->least;
    if (!on && spec->workspace_mode != mode)
        return;
    spec->workspace_mode = on ? mode : WORKSPACE_RO;
    spec->origins[option_named("workspace-mode") - options] = setting->origin;
}

int option_apply(struct spec *spec, const struct setting *setting, struct error *error)
{
    const struct option *option = setting->option;
    bool on = false;
    spec->origins[option - options] = setting->origin;
    switch (option->kind) {
    case OPTION_SWITCH:
        return parse_switch(setting, &FIELD(bool, spec, option), error);
    case OPTION_MODE:
        if (parse_switch(setting, &on, error) < 0)
            return -1;
        set_mode(spec, setting, on);
        return 0;
    case OPTION_CHOICE:
        return parse_choice(option, setting->value, &FIELD(int, spec, option), error);
    case OPTION_TEXT:
    case OPTION_LIST:
        if (option->traits & SETS_MODE)
            set_mode(spec, setting, *setting->value);
        return apply_text(spec, setting, error);
    default:
        return parse_number(option, setting->value, &FIELD(int64_t, spec, option), error);
    }
}

bool option_is_active(const struct spec *spec, const struct option *option)
{
    switch (option->kind) {
    case OPTION_SWITCH:
        return FIELD(const bool, spec, option);
    case OPTION_MODE:
        return spec->workspace_mode == option->least;
    case OPTION_CHOICE:
        return FIELD(const int, spec, option) != 0;
    case OPTION_TEXT:
        return FIELD(const char *const, spec, option) != NULL;
    case OPTION_LIST:
        return FIELD(const entries, spec, option).count != 0;
    default:
        return option_number(spec, option) != NONE;
    }
}

int64_t option_number(const struct spec *spec, const struct option *option)
{
    return FIELD(const int64_t, spec, option);
}

const char *option_choice(const char *option, int value)
{
    return split(option_named(option)->argument, "|").items[value];
}

static const char *single_value(const struct spec *spec, const struct option *option)
{
    switch (option->kind) {
    case OPTION_SWITCH:
        return option_is_active(spec, option) ? "true" : "false";
    case OPTION_MODE:
        return NULL;
    case OPTION_CHOICE:
        return option_choice(option->name, FIELD(const int, spec, option));
    case OPTION_TEXT:
        return FIELD(const char *const, spec, option);
    default:
        return number_forms[option->kind].format(option_number(spec, option));
    }
}

entries option_values(const struct spec *spec, const struct option *option)
{
    if (option->kind == OPTION_LIST)
        return FIELD(const entries, spec, option);
    entries values = {0};
    const char *value = single_value(spec, option);
    if (value)
        APPEND(&values, (struct entry){value, spec->origins[option - options]});
    return values;
}

strings options_given_up(unsigned traits)
{
    strings pairs = {0};
    for (const struct option *option = options; option->name; option++) {
        bool is_text = option->kind == OPTION_LIST || option->kind == OPTION_TEXT;
        bool is_switch = option->kind == OPTION_SWITCH || option->kind == OPTION_MODE;
        if (option->traits & traits ||
            (option->needs && option_named(option->needs)->traits & traits))
            APPEND(&pairs, arena_format("%s=%s", option->name,
                                        is_text     ? ""
                                        : is_switch ? "false"
                                                    : "none"));
    }
    return pairs;
}
