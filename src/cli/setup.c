/* tsjail setup HARNESS */
#include <stdio.h>

#include "base/host.h"
#include "base/mask.h"
#include "base/text.h"
#include "cli/harness.h"

static strings lines_of(const char *text)
{
    strings lines = {0};
    for (size_t size; text && *text; text += size + (text[size] != '\0'))
        APPEND(&lines, arena_copy_n(text, size = strcspn(text, "\n")));
    return lines;
}

static void print_lines(char sign, const strings *lines, size_t from, size_t to)
{
    for (; from < to; from++) {
        const char *line = lines->items[from];
        line = arena_format("%c%.*s\n", sign, (int)(strlen(line) - ends_with(line, "\r")), line);
        line = masked(line);
        print_escaped(line, strlen(line));
    }
}

/* One hunk, from the first line that differs to the last. */
static void print_change(const struct hook_file *file, const char *text)
{
    strings old = lines_of(file->text), new = lines_of(text);
    size_t start = 0, old_end = old.count, new_end = new.count;
    while (start < old_end && start < new_end && !strcmp(old.items[start], new.items[start]))
        start++;
    while (start < old_end && start < new_end &&
           !strcmp(old.items[old_end - 1], new.items[new_end - 1]))
        old_end--, new_end--;
    const char *head = arena_format("--- %s\n+++ %s\n@@ -%zu,%zu +%zu,%zu @@\n", file->path,
                                    file->path, start + (old_end > start), old_end - start,
                                    start + (new_end > start), new_end - start);
    print_escaped(head, strlen(head));
    print_lines('-', &old, start, old_end);
    print_lines('+', &new, start, new_end);
}

static void explain(const struct harness *harness)
{
    strings steps = split(harness->steps, "\n");
    printf("%s's shell commands will run in a jail, one for each conversation.\n"
           "These stay outside it: its %s; its MCP servers and other hooks; commands that you type "
           "yourself.\n"
           "To jail those too, run tsjail --profile %s --tty -- %s\n\nLeft to you:\n",
           harness->title, harness->unjailed, harness->name, harness->name);
    FOR_EACH(step, &steps)
        printf("- %s\n", *step);
}

static int check(const struct harness *harness, const strings *given)
{
    struct hook_state state = hook_check(harness, given);
    if (state.works) {
        print_escaped(state.verdict.message, strlen(state.verdict.message));
        putchar('\n');
    } else {
        print_error(&state.verdict);
    }
    FOR_EACH(warning, &state.warnings)
        say("%s", *warning);
    return state.works ? 0 : EXIT_FOUND_FAULT;
}

/* `command` is NULL to remove the hook. */
static int change(const struct hook_file *file, const char *command, bool dry_run)
{
    struct error error;
    const char *text = settings_with_switch(file, hook_file_with(file, command), command);
    bool differs = text != file->text && !(text && file->text && !strcmp(text, file->text));
    if (!differs)
        say(command ? "%s already has the hook" : "%s has no hook to remove", file->path);
    else if (dry_run)
        print_change(file, text);
    else if (hook_file_save(file, text, &error) < 0)
        return print_error(&error);
    else
        say(!command        ? "removed the hook from %s"
            : file->command ? "replaced the hook in %s, and its options"
                            : "added the hook to %s",
            file->path);
    if (!dry_run)
        note_switch(file, text);
    if (command && !dry_run)
        explain(file->harness);
    return 0;
}

int setup_verb(const struct verb *verb, words arguments)
{
    bool for_project = false, removes = false, checks = false, dry_run = false;
    const struct flag flags[] = {
        {"--project", NULL, "In the current folder's settings, not in yours",
         .is_set = &for_project},
        {"--remove", NULL, "Take the hook out", .is_set = &removes},
        {"--check", NULL, "Exit 1 unless commands started from here are jailed", .is_set = &checks},
        {"--dry-run", NULL, "Show the change, and make none", .is_set = &dry_run},
        {0}};
    struct spec spec;
    struct hook_file file;
    struct error error;
    handle_help(verb, arguments, flags);
    const struct harness *harness = harness_named(*arguments, &error);
    if (!harness || parse_hook_options(flags, arguments + 1, &spec, &error) < 0)
        return print_error(&error);
    if (checks && (removes || dry_run))
        return print_error(&(struct error){"--check changes nothing", "give it alone"});
    if (checks)
        return check(harness, &spec.flags);
    if (for_project && !current_folder())
        return print_error(
            &(struct error){"the current folder no longer exists", "cd to the project"});
    if ((!removes && check_version(harness, &(strings){0}, &error) < 0) ||
        hook_file_load(&file, harness, for_project ? current_folder() : NULL, &error) < 0)
        return print_error(&error);
    int status = change(&file, removes ? NULL : hook_command(harness, &spec.flags), dry_run);
    if (status || removes || dry_run)
        return status;
    struct hook_state state = hook_check(harness, &spec.flags);
    if (!state.works)
        say("commands are not jailed yet: %s; %s", state.verdict.message, state.verdict.hint);
    return 0;
}
