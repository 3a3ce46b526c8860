#include "unit.h"

#include "base/escape.h"
#include "base/ini.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "base/utf8.h"

TEST(units_read_as_written)
{
    int64_t value = 0;
    assert_true(parse_duration("2.5", &value) && value == 2500);
    assert_true(parse_duration("500ms", &value) && value == 500);
    assert_true(parse_duration("5 M", &value) && value == 300000);
    assert_true(parse_duration("0.0001", &value) && value == 1);
    assert_true(parse_size("1.5GiB", &value) && value == 3 * GIB / 2);
    assert_true(parse_size("2GB", &value) && value == 2 * GIB);
    assert_true(parse_size("128m", &value) && value == 128 * MIB);
    const char *bad[] = {
        "", "-1", "1e3", "1,5G", "0x10", ".", "G", "1.2.3", "99999999999999999999"};
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(parse_size(bad[i], &value));
    assert_string_equal(format_size(1536 * MIB), "1536M");
    assert_string_equal(format_duration(120000), "2m");
}

TEST(the_arena_gives_zeroes_and_keeps_what_came_before_a_mark)
{
    const char *kept = arena_copy("kept");
    for (size_t size = 1; size < 8 * MIB; size = size * 3 / 2 + 1) {
        const void *mark = arena_mark();
        for (int block = 0; block < 3; block++) {
            char *bytes = arena_alloc(size);
            assert_true(!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
            memset(bytes, 0xff, size);
        }
        LIST(size_t) numbers = {0};
        for (size_t i = 1; i <= size / 16; i++)
            APPEND(&numbers, i);
        FOR_EACH(number, &numbers)
            assert_true(number[1] == (*number == numbers.count ? 0 : *number + 1));
        arena_release(mark);
    }
    assert_string_equal(kept, "kept");
}

TEST(utf8_refuses_overlong_forms_and_surrogates)
{
    uint32_t code;
    assert_int_equal(utf8_decode("\xf0\x9f\x98\x80", 4, &code), 4);
    assert_int_equal(code, 0x1f600);
    assert_int_equal(utf8_decode("\xf0\x9f", 2, &code), UTF8_INCOMPLETE);
    assert_int_equal(utf8_decode("\xc0\x80", 2, &code), UTF8_INVALID);
    assert_int_equal(utf8_decode("\xed\xa0\x80", 3, &code), UTF8_INVALID);
    assert_int_equal(utf8_decode("\xf4\x90\x80\x80", 4, &code), UTF8_INVALID);
}

TEST(outside_text_is_escaped)
{
    assert_string_equal(escaped("a\n\x1b\xff\xe2\x80\x8b\xc3\xa9"),
                        "a\\n\\x1b\\xff\\u200b\xc3\xa9");
    for (int width = 118; width < 124; width++)
        assert_int_equal(strlen(arena_format("%*s", width, "")), width);
    assert_string_equal(shell_quoted("a b"), "'a b'");
    assert_string_equal(shell_quoted("it's\\\n"), "$'it\\'s\\\\\\n'");
}

TEST(a_path_is_within_a_folder_only_at_a_slash)
{
    assert_true(path_within("/a/b", "/a") && path_within("/a", "/a") && path_within("/a", "/"));
    assert_false(path_within("/ab", "/a") || path_within("/", "/a"));
}

TEST(ini_values_keep_what_is_not_a_comment)
{
    ini_entries lines = {0};
    struct error error;
    assert_int_equal(
        ini_parse("f", "A_b\t= x#y ; z # note\r\n\rk = \" # \" # note\n", &lines, &error), 0);
    assert_string_equal(lines.items[0].key, "a-b");
    assert_string_equal(lines.items[0].value, "x#y ; z");
    assert_string_equal(lines.items[1].value, " # ");
    assert_int_equal(lines.items[1].line, 3);
}

TEST(json_is_read_strictly)
{
    const char *bad[] = {"",     "NaN",    "[1,]", "{'a':1}", "1 2", "[1.]",
                         "TRUE", "\"\n\"", "[",    "[01]",    "-"};
    const char *good[] = {"null", "1", " [1.5e3, \"\\\"\"]\r\n", "{}"};
    struct error error;
    for (size_t i = 0; i < COUNT(bad) + COUNT(good); i++) {
        AUTO_JSON *value = NULL;
        const char *text = i < COUNT(bad) ? bad[i] : good[i - COUNT(bad)];
        assert_string_equal(json_parse(text, strlen(text), &value, &error) < 0 ? text : "accepted",
                            i < COUNT(bad) ? text : "accepted");
    }
}

RUN_TESTS(T(the_arena_gives_zeroes_and_keeps_what_came_before_a_mark), T(units_read_as_written),
          T(utf8_refuses_overlong_forms_and_surrogates), T(outside_text_is_escaped),
          T(a_path_is_within_a_folder_only_at_a_slash), T(ini_values_keep_what_is_not_a_comment),
          T(json_is_read_strictly))
