/* Programs whose job is to start another: the rules look through them, at what they start. */
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/rules.h"

const char wrapper_names[] = "sh bash dash env nice nohup timeout setsid stdbuf time";

static const struct wrapper {
    const char *name;
    const char *options_with_values;
    size_t operands; /* before the command */
} wrappers[] = {
    {"env", "-u -C --unset --chdir", 0},
    {"nice", "-n --adjustment", 0},
    {"nohup", "", 0},
    {"timeout", "-k -s --kill-after --signal", 1},
    {"setsid", "", 0},
    {"stdbuf", "-i -o -e", 0},
    {"time", "-f -o", 0},
};

strings unwrap_command(const struct command *command)
{
    const struct wrapper *wrapper = wrappers;
    const strings *argv = &command->argv;
    while (wrapper < wrappers + COUNT(wrappers) &&
           !(command->path_is_trusted && equal(wrapper->name, path_name(command->path))))
        wrapper++;
    if (wrapper == wrappers + COUNT(wrappers))
        return (strings){0};
    strings valued = split(wrapper->options_with_values, " ");
    size_t at = 1;
    while (at < argv->count &&
           (argv->items[at][0] == '-' || (wrapper == wrappers && strchr(argv->items[at], '=')))) {
        if (wrapper == wrappers && (starts_with(argv->items[at], "--sp") ||
                                    (argv->items[at][0] == '-' && strchr(argv->items[at], 'S'))))
            return (strings){0}; /* env -S makes up its own words */
        at += 1 + strings_contain(&valued, argv->items[at]);
    }
    at += wrapper->operands;
    return at < argv->count ? (strings){argv->items + at, argv->count - at} : (strings){0};
}

static bool is_shell_line(const struct command *command)
{
    const char *name = path_name(command->path);
    if (!equal(name, "sh") && !equal(name, "bash") && !equal(name, "dash"))
        return false;
    for (const char **word = command->argv.items + 1; *word && strchr("-+", **word) && **word;
         word++) {
        if ((*word)[1] != '-' && strchr(*word, 'c'))
            return true;
        word += ends_with(*word, "o") && word[1];
    }
    return false;
}

bool is_wrapper(const struct command *command)
{
    return command->path_is_trusted && (is_shell_line(command) || unwrap_command(command).count);
}
