/* A libFuzzer target for each parser. $FUZZ_TARGET chooses one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "audit/maintenance.h"
#include "base/text.h"
#include "base/utf8.h"
#include "harness/internal.h"
#include "hosts/url.h"
#include "mcp/server.h"
#include "net/wire.h"
#include "output/own_lines.h"
#include "output/pipeline.h"
#include "policy/rules.h"
#include "schema/schema.h"
#include "seccomp/analyse.h"
#include "spec/builtin.h"
#include "spec/profile.h"
#include "targets.h"

static struct spec defaults;
static struct server server;
static struct output_policy masks;
static struct error error;

void require(bool truth)
{
    if (!truth)
        abort();
}

static const char *filtered(const char *bytes, size_t size, size_t step)
{
    struct pipeline pipeline;
    pipeline_init(&pipeline,
                  (struct pipeline_options){512, 20, &masks.stored, .keep_colours = size % 2});
    for (size_t at = 0; at < size; at += step)
        pipeline_feed(&pipeline, bytes + at, size - at < step ? size - at : step);
    pipeline_finish_text(&pipeline);
    pipeline_finish(&pipeline, NULL);
    const char *text = arena_copy_n(pipeline.shown.data, pipeline.shown.size);
    require(strlen(text) == pipeline.shown.size);
    pipeline_free(&pipeline);
    return text;
}

static void output(const char *bytes, size_t size)
{
    AUTO_BUFFER valid = {0};
    const char *whole = filtered(bytes, size, size);
    utf8_append_valid(&valid, whole, strlen(whole));
    require(equal(whole, filtered(bytes, size, 3)) && equal(whole, buffer_text(&valid)) &&
            valid.size <= 512);
    mark_forged_lines((struct line_start){0}, &valid);
    require(!starts_with(buffer_text(&valid), "tsjail:") &&
            !strstr(buffer_text(&valid), "\ntsjail:"));
}

static void profile(const char *text, size_t size)
{
    struct spec spec;
    profile_defaults(&spec);
    if (size && !strcasestr(text, "extends") &&
        profile_apply(&spec, &(struct config_file){"f", "/f", text, PLACE_NAMED}, &error) == 0)
        spec_validate(&spec, &error);
}

static void commands(const char *text, size_t size)
{
    struct command_policy policy;
    if (size && command_policy_parse("f", text, &policy, &error) == 0)
        judge_command(&(command_policies){&policy, 1},
                      &(struct command){split("git -C x push", " "), "/bin/git", "/bin/git", true,
                                        true, "/w", "/w"});
}

static void syscalls(const char *text, size_t size)
{
    struct analysis analysis;
    if (size && analysis_make("f", text, &analysis, &error) == 0)
        explain_call(&analysis, &(struct seccomp_data){0});
}

static void proxy(const char *bytes, size_t size)
{
    struct destination destination;
    struct http_request request;
    char *out = arena_alloc(size + REWRITE_ROOM);
    int head = http_head_size(bytes, size);
    if (head > 0 && http_parse_request(bytes, (size_t)head, &request)) {
        http_body_size(bytes, (size_t)head);
        http_rewrite_request(bytes, (size_t)head, &request, "", out);
    }
    if (head > 0)
        http_rewrite_reply(bytes, (size_t)head, true, out);
    socks_parse_greeting(bytes, size);
    socks_parse_request(bytes, size, &destination);
    tls_parse_hello(bytes, size, &destination);
    no_proxy_has(bytes, &destination);
    url_rule_parse(bytes, arena_alloc(sizeof(struct url_rule)));
    int query = dns_parse_query(bytes, size, arena_alloc(sizeof(struct dns_query)));
    if (query > 0)
        require(dns_make_reply(memcpy(out, bytes, (size_t)query), (size_t)query, DNS_FOUND, 1) <=
                DNS_BYTES);
}

/* Every slot is taken, so that no message starts a process. The text is also a list of fields. */
static void mcp(const char *text, size_t size)
{
    static struct monitor monitor = {&defaults, .label = "fuzz", .stage = "s"};
    strings fields = split(text, "\n");
    mcp_take_message(&server, text, size);

    tool_command(&monitor, &fields, &(strings){0}, &error);
}

/* The first line is the schema, and the rest the value. */
static void schema(const char *text, size_t size)
{
    struct schema *parsed;
    size_t first = strcspn(text, "\n");
    if (schema_parse("f", arena_copy_n(text, first), &parsed, &error) < 0)
        return;
    schema_check(parsed, text + first, size - first, &error);
    schema_free(parsed);
}

/* As a command, and as a settings file, which must still load after a hook is added and removed. */
static void harness(const char *text, size_t size)
{
    struct hook_file file = {&harnesses[GEMINI], "f", text};
    AUTO_JSON *settings = NULL;
    (void)size;
    outline(text, &(strings){0}, &error);
    if (settings_parse(&file, &settings, &error) < 0)
        return;
    for (int step = 0; step < 2; step++) {
        file.text = hook_file_with(&file, step ? NULL : "tsjail hook gemini");
        json_release(&settings);
        require(settings_parse(&file, &settings, &error) == 0 || strstr(error.message, "at most"));
    }
}

static void import(const char *bytes, size_t size)
{
    static struct store store;
    FILE *file = size ? fmemopen((void *)bytes, size, "r") : NULL;
    require(store.db || store_open(&store, "fuzz.db", STORE_CREATE, &error) == 0);
    if (file) {
        store_import(&store, file, "f", &(struct import_counts){0}, &error);
        fclose(file);
    }
}

static void set_up(void)
{
    profile_defaults(&defaults);
    server.spec = &defaults;
    server.masks = &masks;
    server.tools = json_tokener_parse(builtin_named("src/mcp/tools.json")->bytes);

    output_policy_load(&masks, &defaults, &error);
    for (size_t i = 0; i < MOST_CALLS; i++)
        json_set(server.calls[i].request = json_object_new_object(), "id",
                 json_object_new_double(NAN));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *name;
        void (*run)(const char *, size_t);
    } targets[] = {{"output", output},
                   {"profile", profile},
                   {"commands", commands},
                   {"syscalls", syscalls},
                   {"proxy", proxy},
                   {"mcp", mcp},
                   {"schema", schema},
                   {"import", import},
                   {"git", fuzz_git},
                   {"objects", fuzz_objects},
                   {"settings", fuzz_git_settings},
                   {"paths", fuzz_paths},
                   {"hints", fuzz_hints},
                   {"exec", fuzz_exec},
                   {"harness", harness},
                   {"steps", fuzz_steps},
                   {"logins", fuzz_logins},
                   {"hook", fuzz_hook},
                   {"addresses", fuzz_addresses},
                   {"records", fuzz_records},
                   {"exchange", fuzz_exchange}};
    size_t chosen = 0;
    if (!server.spec)
        set_up();
    while (!equal(targets[chosen].name, getenv("FUZZ_TARGET")))
        require(++chosen < COUNT(targets));
    const void *mark = arena_mark();
    targets[chosen].run(arena_copy_n((const char *)bytes, size), size);
    arena_release(mark);
    return 0;
}
