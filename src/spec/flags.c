#include "spec/flags.h"

#include <string.h>

#include "base/host.h"
#include "base/text.h"
#include "base/units.h"
#include "spec/options.h"
#include "spec/profile.h"

struct parser {
    const char *const *next;
    LIST(struct setting) settings;
    const char *folder;
    struct error *first_error, later_error;
};

static struct error *next_error(struct parser *parser)
{
    return parser->first_error->message[0] ? &parser->later_error : parser->first_error;
}

static const char *take_value(struct parser *parser, const char *flag, const char *argument)
{
    if (*parser->next && !equal(*parser->next, "--"))
        return *parser->next++;
    struct error *error = next_error(parser);
    error_set(error, "%s needs a value", flag);
    error_hint(error, "write %s %s", flag, argument);
    return NULL;
}

static void parse_flag(struct parser *parser, const char *word)
{
    const char *equals = strchr(word, '=');
    const char *flag = arena_copy_n(word, strcspn(word, "="));
    struct setting setting = {.folder = parser->folder, .origin = {flag, true}};
    if (option_find(flag + 2, "--", &setting, next_error(parser)) < 0)
        return;
    if (equals)
        setting.value = equals + 1;
    else if (option_takes_value(setting.option))
        setting.value = take_value(parser, flag, setting.option->argument);
    else
        setting.value = "true";
    if (setting.value)
        APPEND(&parser->settings, setting);
}

static void parse_words(struct parser *parser, struct spec *spec)
{
    while (*parser->next) {
        const char *word = *parser->next++;
        if (equal(word, "--")) {
            while (*parser->next)
                APPEND(&spec->argv, *parser->next++);
        } else if (equal(word, "-c")) {
            spec->script = take_value(parser, word, "'TEXT'");
        } else if (starts_with(word, "--")) {
            parse_flag(parser, word);
        } else {
            struct error *error = next_error(parser);
            error_set(error, "unexpected \"%s\"", word);
            error_hint(error, "options start with --, and the command goes after a lone --");
        }
    }
    if (spec->script && spec->argv.count) {
        struct error *error = next_error(parser);
        error_set(error, "both -c and a command were given");
        error_hint(error, "use one of them");
    }
}

static void parse_variables(struct parser *parser)
{
    for (const struct option *option = options; option->name; option++) {
        const char *value = option->variable ? nonempty_env(option->variable) : NULL;
        if (value)
            APPEND(&parser->settings,
                   (struct setting){option,
                                    false,
                                    value,
                                    parser->folder,
                                    {arena_format("$%s", option->variable), true}});
    }
}

int flags_parse(struct spec *spec, const char *const *words, struct error *error)
{
    const char *here = current_folder(), *profile = "default";
    struct parser parser = {.next = words, .folder = here ? here : "/", .first_error = error};
    *error = (struct error){0};
    profile_defaults(spec);
    parse_variables(&parser);
    parse_words(&parser, spec);
    FOR_EACH(setting, &parser.settings)
        if (equal(setting->option->name, "profile"))
            profile = *setting->value ? setting->value : "default";
    profile_load(spec, profile, next_error(&parser));
    FOR_EACH(setting, &parser.settings) {
        struct error *slot = next_error(&parser);
        if (option_apply(spec, setting, slot) < 0)
            error_prefix(slot, "%s", setting->origin.place);
    }
    if (spec->stage && origin_is_flag(spec_origin(spec, "stage")) &&
        spec->workspace_mode == WORKSPACE_WRITE)
        APPEND(&spec->notices, "--write came after --stage, so writes reach the host");
    spec->profile = profile;
    spec->raw |= spec->tty;
    if (spec->tty && !spec_user_set(spec, "timeout"))
        spec->timeout = NONE;
    return error->message[0] ? -1 : spec_validate(spec, error);
}

int flags_apply_pairs(struct spec *spec, const strings *pairs, struct error *error)
{
    FOR_EACH(pair, pairs) {
        char *value = arena_copy(*pair);
        const char *name = strsep(&value, "=");
        struct setting setting = {
            .value = value ?: "", .folder = "/", .origin = {arena_format("--%s", name), true}};
        if (option_find(name, "--", &setting, error) < 0 || option_apply(spec, &setting, error) < 0)
            return with_place(error, "--%s", name);
    }
    return spec_validate(spec, error);
}
