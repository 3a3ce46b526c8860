/* Takes in a scanner's SARIF. */
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "gate/internal.h"

static json *rule_of(json *run, json *result)
{
    json *rules = json_get(json_get(json_get(run, "tool"), "driver"), "rules");
    if (json_get(result, "ruleIndex"))
        return json_at(rules, (size_t)json_get_int(result, "ruleIndex"));
    for (size_t i = 0; i < json_count(rules); i++)
        if (equal(json_get_text(json_at(rules, i), "id"), json_get_text(result, "ruleId")))
            return json_at(rules, i);
    return NULL;
}

/* A CVSS score if there is one, in the usual bands; else the level. */
static enum severity severity_of(json *result, json *rule)
{
    json *score = json_get(json_get(result, "properties"), "security-severity")
                      ?: json_get(json_get(rule, "properties"), "security-severity");
    const char *level = json_get_text(result, "level")
                            ?: json_get_text(json_get(rule, "defaultConfiguration"), "level");
    double points = json_object_get_double(score);
    if (points > 0)
        return points >= 9   ? SEVERITY_CRITICAL
               : points >= 7 ? SEVERITY_HIGH
               : points >= 4 ? SEVERITY_MEDIUM
                             : SEVERITY_LOW;
    return equal(level, "error")  ? SEVERITY_HIGH
           : equal(level, "note") ? SEVERITY_LOW
           : equal(level, "none") ? SEVERITY_INFO
                                  : SEVERITY_MEDIUM;
}

static void add_result(struct gate *gate, json *run, json *result)
{
    json *rule = rule_of(run, result),
         *place = json_get(json_at(json_get(result, "locations"), 0), "physicalLocation");
    const char *file = json_get_text(json_get(place, "artifactLocation"), "uri"),
               *kind = json_get_text(result, "kind");
    if (equal(kind, "pass") || equal(kind, "notApplicable"))
        return;
    file = file ? arena_copy(file) : NULL;
    const char *id = json_get_text(result, "ruleId") ?: json_get_text(rule, "id");
    const char *message = json_get_text(json_get(result, "message"), "text") ?: "(no message)";
    struct check check = {arena_format("scan/%s", id ?: "unnamed"),
                          file,
                          CHECK_FAILED,
                          severity_of(result, rule),
                          excerpt(message, 500),
                          "fix it, or waive it with a reason"};
    check.file = file;
    check.line = json_get_int(json_get(place, "region"), "startLine");
    APPEND(&gate->checks, check);
}

int add_scan(struct gate *gate, const char *path, struct error *error)
{
    AUTO_JSON *log = NULL;
    char *text = NULL;
    if (read_text_file(path, 64 << 20, &text, error) < 0)
        return -1;
    if (json_parse(text, strlen(text), &log, error) < 0)
        return with_place(error, "%s", path);
    json *runs = json_get(log, "runs");
    if (!json_count(runs))
        return fail(error, "%s is no SARIF log with a run in it: ask the scanner for SARIF 2.1.0",
                    path);
    for (size_t i = 0; i < json_count(runs); i++) {
        json *run = json_at(runs, i), *results = json_get(run, "results");
        json *success = json_get(json_at(json_get(run, "invocations"), 0), "executionSuccessful");
        if (!json_object_is_type(results, json_type_array) ||
            (success && !json_object_get_boolean(success)))
            APPEND(&gate->checks,
                   (struct check){"scan/incomplete", path, CHECK_NOT_RUN, SEVERITY_HIGH,
                                  "the scanner did not finish", "run it again"});
        for (size_t k = 0; k < json_count(results); k++)
            add_result(gate, run, json_at(results, k));
    }
    return 0;
}
