/* tsjail gate */
#include "gate/gate.h"

#include <stdio.h>

#include "base/text.h"
#include "cli/cli.h"

int gate_verb(const struct verb *verb, words arguments)
{
    static struct gate gate;
    struct gate_request *request = &gate.request;
    const char *fail_on = NULL, *format = NULL;
    const struct flag flags[] = {
        {"--profile", "NAME|FILE", "The profile to audit", .value = &request->profile},
        {"--baseline", "NAME|FILE", "Fail on whatever is wider than in this one",
         .value = &request->baseline},
        {"--catalog", "FILE", "The tools to review, one a line; else those that the rules allow",
         .value = &request->catalog},
        {"--scan", "SARIF", "A scanner's findings, held to the same threshold; adds up",
         .values = &request->scans},
        {"--waivers", "FILE", "Accepted findings, each with a reason and an expiry date",
         .value = &request->waivers},
        {"--fail-on", "info|low|medium|high|critical", "The least severity that fails [high]",
         .value = &fail_on},
        {"--format", "text|json|sarif|junit|markdown", "The report's form [text]",
         .value = &format},
        {"--json", NULL, "Short for --format json", .is_set = &as_json},
        {0}};
    parse_arguments(verb, arguments, flags, 0, 0);
    if (!request->profile)
        return print_error(
            &(struct error){"there is no profile to audit", "write tsjail gate --profile FILE"});
    request->fail_on = (enum severity)choice_option(
        "--fail-on", fail_on ?: "high", (strings){(const char **)severity_names, SEVERITIES});
    format = lower_case(format ?: as_json ? "json" : "text");
    choice_option("--format", format, split(GATE_FORMATS, " "));
    struct error error;
    AUTO_BUFFER text = {0};
    if (gate_run(&gate, &error) < 0)
        return print_error(&error);
    gate_report(&gate, format, &text);
    fputs(buffer_text(&text), stdout);
    return gate_blocking(&gate) ? EXIT_FOUND_FAULT : 0;
}
