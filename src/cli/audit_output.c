/* tsjail audit output */
#include <stdio.h>
#include <unistd.h>

#include "audit/output.h"
#include "cli/audit.h"
#include "confine/confine.h"

struct viewer {
    bool numbered, on_terminal;
};

static void print_line(int64_t number, const char *bytes, size_t size, void *context)
{
    const struct viewer *display = context;
    if (display->numbered)
        printf("%lld:", (long long)number);
    if (display->on_terminal)
        print_escaped(bytes, size);
    else
        fwrite(bytes, 1, size, stdout);
}

static int load(struct kept_output *output, const char *id, const char *stream, struct error *error)
{
    int found = output_load_archive(output, id, stream, error);
    if (found != 0)
        return found;
    struct store store;
    open_store(&store, STORE_EXISTING);
    int status = output_load(output, &store, id, stream, error);
    store_close(&store);
    return status;
}

/* Threat: an MCP client's pattern, run over a command's bytes, exploits a fault in PCRE2. */
static int confine(struct error *error)
{
    return confine_syscalls("parser.bpf") < 0
               ? fail_errno(error, "cannot confine the process that searches the output")
               : 0;
}

int audit_output(const struct verb *verb, words arguments)
{
    const char *lines = NULL, *pattern = NULL;
    bool of_stderr = false;
    struct viewer display = {.on_terminal = isatty(STDOUT_FILENO)};
    const struct flag flags[] = {
        {"--stderr", NULL, "Its stderr, not its stdout", .is_set = &of_stderr},
        {"--lines", "A:B", "Only lines A to B, from 1; either may be left out", .value = &lines},
        {"--grep", "RE", "Only lines that match (PCRE2)", .value = &pattern},
        {"--line-numbers", NULL, "Start each line with its number", .is_set = &display.numbered},
        STORE_FLAGS,
        {0}};
    strings operands = parse_arguments(verb, arguments, flags, 1, 1);
    struct error error;
    struct selection wanted;
    struct kept_output output = {0};
    bool failed = load(&output, operands.items[0], of_stderr ? "stderr" : "stdout", &error) < 0 ||
                  confine(&error) < 0 || selection_parse(&wanted, lines, pattern, &error) < 0 ||
                  output_select(&output, &wanted, print_line, &display, &error) < 0;
    buffer_free(&output.text);
    if (failed)
        return print_error(&error);
    if (output.caveat)
        say("%s", output.caveat);
    return 0;
}
