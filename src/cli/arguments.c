/* The small command lines of the verbs other than run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "spec/flags.h"

bool as_json;
const struct flag json_only[] = {JSON_FLAG, {0}}, no_flags[] = {{0}};

bool asks_for_help(words arguments)
{
    for (; *arguments && !equal(*arguments, "--"); arguments++) {
        if (equal(*arguments, "--help") || equal(*arguments, "-h"))
            return true;
        if (equal(*arguments, "-c") && arguments[1])
            arguments++;
    }
    return false;
}

static const char *usage(const struct verb *verb)
{
    return trim(arena_format("tsjail %s%s%s %s", verb->parent ? verb->parent->name : "",
                             verb->parent ? " " : "", verb->name, verb->operands));
}

static _Noreturn void show_help(const struct verb *verb, const struct flag *flags)
{
    printf("Usage: %s\n\n%s.\n%s", usage(verb), verb->help, flags->name ? "\nOptions:\n" : "");
    for (; flags->name; flags++)
        print_option_line(flags->name, flags->argument, flags->help);
    exit(0);
}

static const struct flag *find_flag(const struct verb *verb, const struct flag *flags,
                                    const char *name)
{
    struct error error;
    strings names = {0};
    for (; flags->name; flags++) {
        if (equal(flags->name, name) ||
            (flags->is_set && equal(name, arena_format("--no%s", flags->name + 1))))
            return flags;
        APPEND(&names, flags->name);
    }
    error_set(&error, "unknown option \"%s\"", name);
    error_suggest(&error, name, &names,
                  arena_format("usage: %s; --help lists its options", usage(verb)));
    die(&error);
}

/* Returns the words that are left. */
static words take_flag(const struct verb *verb, const struct flag *flags, words arguments)
{
    const char *word = *arguments++, *equals = strchr(word, '=');
    const char *name = arena_copy_n(word, strcspn(word, "="));
    const struct flag *flag = find_flag(verb, flags, name);
    if (flag->is_set ? equals != NULL : !equals && !*arguments) {
        struct error error;
        error_set(&error, "%s %s value", name, flag->is_set ? "takes no" : "needs a");
        die(&error);
    }
    const char *value = equals ? equals + 1 : flag->is_set ? NULL : *arguments++;
    if (flag->is_set)
        *flag->is_set = equal(name, flag->name);
    else if (flag->value)
        *flag->value = *value ? value : NULL;
    else if (*value)
        APPEND(flag->values, value);
    else
        *flag->values = (strings){0};
    return arguments;
}

strings parse_arguments(const struct verb *verb, words arguments, const struct flag *flags,
                        size_t least, size_t most)
{
    strings operands = {0};
    if (equal(*arguments, "--reference"))
        exit(print_flag_reference(flags));
    if (asks_for_help(arguments))
        show_help(verb, flags);
    for (bool literal = false; *arguments;) {
        if (!literal && equal(*arguments, "--")) {
            literal = true;
            arguments++;
        } else if (!literal && (*arguments)[0] == '-' && (*arguments)[1]) {
            arguments = take_flag(verb, flags, arguments);
        } else {
            APPEND(&operands, *arguments++);
        }
    }
    if (operands.count >= least && operands.count <= most)
        return operands;
    struct error error;
    if (operands.count > most)
        error_set(&error, "unexpected \"%s\"", operands.items[most]);
    else
        error_set(&error, "an argument is missing");
    error_hint(&error, "usage: %s", usage(verb));
    die(&error);
}

void parse_run_options(const struct verb *verb, words arguments, struct spec *spec,
                       bool with_command)
{
    struct error error;
    if (asks_for_help(arguments))
        show_help(verb, (const struct flag[]){
                            {"OPTIONS", NULL, "Those of a run: see tsjail --help"}, {0}});
    if (flags_parse(spec, arguments, &error) < 0)
        die(&error);
    if (with_command != (spec->script || spec->argv.count)) {
        error_set(&error,
                  with_command ? "there is no command to run" : "this verb takes no command");
        error_hint(&error, "usage: %s", usage(verb));
        die(&error);
    }
}

words take_option(words arguments, const char *name, const char **value)
{
    strings rest = {0};
    for (bool literal = false; *arguments; arguments++) {
        literal |= equal(*arguments, "--");
        if (!literal && equal(*arguments, name) && arguments[1])
            *value = *++arguments;
        else if (!literal && starts_with(*arguments, arena_format("%s=", name)))
            *value = *arguments + strlen(name) + 1;
        else
            APPEND(&rest, *arguments);
    }
    return rest.items ?: arguments;
}

static _Noreturn void refuse_value(const char *flag, const char *text, const char *wanted,
                                   strings choices)
{
    struct error error;
    error_set(&error, "%s: \"%s\" is not %s", flag, text, wanted);
    error_suggest(&error, text, &choices, "");
    die(&error);
}

int64_t duration_option(const char *flag, const char *text)
{
    int64_t milliseconds = NONE;
    if (text && !equal(text, "none") && !parse_duration(text, &milliseconds))
        refuse_value(flag, text, "a duration, such as 30s or 5m", (strings){0});
    return milliseconds;
}

int64_t size_option(const char *flag, const char *text)
{
    int64_t bytes = NONE;
    if (text && !equal(text, "none") && !parse_size(text, &bytes))
        refuse_value(flag, text, "a size, such as 500M or 2G", (strings){0});
    return bytes;
}

size_t choice_option(const char *flag, const char *text, strings choices)
{
    FOR_EACH(choice, &choices)
        if (!strcasecmp(*choice, text))
            return (size_t)(choice - choices.items);
    refuse_value(flag, text, arena_format("one of %s", join(&choices, ", ")), choices);
}
