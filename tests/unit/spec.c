#include "unit.h"

#include "base/units.h"
#include "spec/flags.h"
#include "spec/options.h"

TEST(defaults_are_those_of_the_manual)
{
    struct spec spec;
    struct error error;
    assert_int_equal(flags_parse(&spec, (const char *[]){"--pids=9", NULL}, &error), 0);
    assert_true(spec.timeout == 120000 && spec.kill_after == 1000 && spec.idle_timeout == NONE);
    assert_true(spec.memory == 2 * GIB && spec.cpus == 2000 && spec.tmp_size == GIB);
    assert_true(spec.max_output == 64 * KIB && spec.workspace_mode == WORKSPACE_RO);
    assert_true(spec.pids == 9 && spec_user_set(&spec, "pids") && !spec_user_set(&spec, "memory"));
}

TEST(every_switch_has_an_inverse_that_undoes_it)
{
    for (const struct option *option = options; option->name; option++) {
        if (option_takes_value(option))
            continue;
        struct spec spec;
        struct error error;
        const char *on = arena_format("--%s", option->name);
        const char *off = arena_format("--%s", option_inverse(option));
        flags_parse(&spec, (const char *[]){off, on, NULL}, &error);
        assert_true(option_is_active(&spec, option));
        assert_int_equal(
            flags_parse(&spec, (const char *[]){"--allow-host=a", on, off, NULL}, &error), 0);
        assert_false(option_is_active(&spec, option));
    }
}

RUN_TESTS(T(defaults_are_those_of_the_manual), T(every_switch_has_an_inverse_that_undoes_it))
