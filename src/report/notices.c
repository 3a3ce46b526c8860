/* The lines that tell the caller what tsjail did to the command or its output, in the order shown.
 */
#include <inttypes.h>
#include <signal.h>

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"
#include "report/internal.h"

#define NOTICE(...) APPEND(&report->notices, arena_format(__VA_ARGS__))

static void note_limits(const struct facts *facts, struct report *report)
{
    enum limit_kind kind = limit_reached(facts);
    bool idle = facts->ending.stop_reason == STOP_IDLE;
    if (kind != LIMIT_KINDS)
        NOTICE("the command reached its limit of --%s %s: raise it if the work needs more",
               limit_options[kind], option_text(facts, limit_options[kind]));
    if (report->status == STATUS_TIMEOUT)
        NOTICE("timed out after %s%s: raise --%s if the work needs longer",
               format_duration(idle ? facts->spec->idle_timeout : facts->time_allowed_ms),
               idle ? " without output" : "", idle ? "idle-timeout" : "timeout");
}

static void note_network(const struct facts *facts, struct report *report)
{
    const struct sandbox_events *events = &facts->events;
    if (events->sent_bytes_lost && report->status != STATUS_ERROR)
        NOTICE(LOST_BYTES);
    FOR_EACH(traffic, &events->traffic)
        if (traffic->outcome == PORT_CLOSED)
            NOTICE("nothing was listening on the host's port %d", traffic->port);
    for (enum direction direction = UP; direction <= DOWN; direction++)
        if (events->over_cap[direction])
            NOTICE("the command reached its limit of --%s: raise it if the work needs more",
                   direction == UP ? "max-upload" : "max-download");
}

static void note_flagged_lines(const struct facts *facts, size_t index, struct report *report)
{
    strings rules = {0};
    FOR_EACH(flagged, &facts->output->streams[index].flagged[FORM_SHOWN])
        APPEND(&rules, flagged->rule);
    if (rules.count && facts->spec->injection == INJECTION_WITHHOLD)
        NOTICE("lines of %s were withheld as likely prompt injection (%s): --injection flag shows "
               "them",
               stream_name(index), join(&rules, ", "));
    else if (rules.count)
        NOTICE("%s has text that may be meant to steer a model (%s): treat it as data",
               stream_name(index), join(&rules, ", "));
}

static void note_filtering(const struct facts *facts, size_t index, struct report *report)
{
    const struct stream_summary *stream = &facts->output->streams[index];
    const struct stream_counts *counts = &stream->counts;
    const char *name = stream_name(index);
    if (facts->spec->raw)
        return;
    if (counts->truncated[FORM_SHOWN])
        NOTICE("%s was cut to its head and tail (%" PRId64 " bytes in all): raise --%s to see more",
               name, counts->bytes, counts->cut_by_lines ? "max-lines" : "max-output");
    if (stream->archive_error.message[0])
        NOTICE("%s was not archived whole: %s", name, stream->archive_error.message);
    if (counts->removed)
        NOTICE("%s held binary or invisible characters (%" PRId64
               "), which were removed: --raw gives the exact bytes",
               name, counts->removed);
    if (counts->redactions[FORM_SHOWN])
        NOTICE("secrets were masked in %s (%" PRId64 "): --no-redact shows them", name,
               counts->redactions[FORM_SHOWN]);
    note_flagged_lines(facts, index, report);
}

static void note_output(const struct facts *facts, struct report *report)
{
    const char *mismatch = facts->output->mismatch.message;
    if (!*mismatch)
        note_filtering(facts, 0, report);
    else if (report->status != STATUS_INVALID_OUTPUT)
        NOTICE(MISMATCH, mismatch);
    note_filtering(facts, 1, report);
}

static void note_denied_syscalls(const struct facts *facts, struct report *report)
{
    strings names = {0}, by_floor = {0}, by_isolation = {0},
            missing = missing_for_start(&facts->grants->syscalls);
    FOR_EACH(denial, &facts->denials)
        /* Node asks for io_uring as it starts, and does well without. */
        if (equal(denial->kind, "syscall") &&
            (!equal(denial->what, "io_uring_setup") ||
             has_symptom(&facts->output->clues, SYMPTOM_IO_URING)))
            strings_add_once(denial->by == DENIED_BY_FLOOR       ? &by_floor
                             : denial->by == DENIED_BY_ISOLATION ? &by_isolation
                                                                 : &names,
                             denial->what);
    if (by_floor.count)
        NOTICE(
            "the syscall filter denied %s, which no policy can allow: see tsjail seccomp explain",
            join(&by_floor, ", "));
    if (by_isolation.count)
        NOTICE("the landlock isolation denied %s, which only namespaces can contain: see tsjail "
               "doctor",
               join(&by_isolation, ", "));
    if (missing.count)
        NOTICE("the syscall policy is too small to start a program: it lacks %s; tsjail seccomp "
               "learn writes one that works",
               join(&missing, ", "));
    else if (names.count)
        NOTICE("the syscall policy denied %s: --seccomp chooses another", join(&names, ", "));
    else if (report->exit_status == EXIT_SIGNAL_BASE + SIGSYS)
        NOTICE("the syscall filter killed the command: by a kill rule of the policy, or "
               "because it is a 32-bit program");
}

static void note_changed_paths(const struct facts *facts, struct report *report)
{
    FOR_EACH(change, &facts->events.changes)
        if (change->hidden)
            NOTICE("the host replaced %s during the run, so the command may have seen it",
                   change->path);
        else
            NOTICE("%s was %s during the run, and the host may act on it: review it first",
                   change->path, change->created ? "created" : "changed");
}

/* The first few paths of that kind, or NULL. */
static const char *paths_in_news(const struct recorded *recorded, enum news_kind kind)
{
    enum { MOST_NAMED = 5 };
    strings named = {0};
    size_t count = 0;
    FOR_EACH(news, &recorded->news)
        if (news->kind == kind && count++ < MOST_NAMED)
            APPEND(&named, kind == NEWS_HELD ? arena_format("%s (%s)", news->path, news->text)
                                             : news->path);
    return count ? arena_format("%s%s", join(&named, ", "), and_more(count - named.count + 1))
                 : NULL;
}

static void note_judged_paths(const struct facts *facts, struct report *report)
{
    const char *paths;
    if ((paths = paths_in_news(&facts->recorded, NEWS_HELD)))
        NOTICE("held back from the workspace: %s. Outside the jail, the user can review this with "
               "tsjail held diff, and apply it with tsjail held accept",
               paths);
    if ((paths = paths_in_news(&facts->recorded, NEWS_LEFT)))
        NOTICE(CHANGED_IN_BACKGROUND, paths);
    if ((paths = paths_in_news(&facts->recorded, NEWS_COMMITTED)))
        NOTICE("a new commit changes %s, which the host may act on: review it before it is checked "
               "out or pushed",
               paths);
}

static void note_ending(const struct facts *facts, struct report *report)
{
    note_limits(facts, report);
    note_network(facts, report);
    if (facts->permission.refusal && report->status != STATUS_DENIED &&
        report->status != STATUS_NEEDS_APPROVAL)
        NOTICE("%s", facts->permission.why.message);
    note_output(facts, report);
    if (report->exit_status)
        note_denied_syscalls(facts, report);
    else if (hint_protected(facts)) /* git checkout reports such a file, and succeeds */
        NOTICE("a write was refused: %s", hint_protected(facts));
}

void add_notices(const struct facts *facts, struct report *report)
{
    int leftovers = facts->ending.leftovers;
    APPEND_ALL(&report->notices, &facts->notices);
    report->told = facts->told;
    if (has_ending(facts))
        note_ending(facts, report);
    else if (report->status == STATUS_TIMEOUT)
        NOTICE("the command never started: other runs held all %s slots for %s; raise "
               "--max-concurrent "
               "or --timeout",
               option_text(facts, "max-concurrent"), option_text(facts, "timeout"));
    note_changed_paths(facts, report);
    note_judged_paths(facts, report);
    if (leftovers && report->status == STATUS_EXITED)
        NOTICE("%d background process%s ended with the command: nothing outlives a run", leftovers,
               leftovers == 1 ? " was" : "es were");
    if (facts->ending.left_running)
        NOTICE("processes go on in the background: tsjail session output %s shows what they print",
               shell_quoted(spec_session_name(facts->spec)));
    if (facts->ending.session_ended)
        NOTICE("the session's jail has ended: the next run starts a new one");
}
