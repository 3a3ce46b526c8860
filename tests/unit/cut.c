#include "unit.h"

#include <sys/param.h>

#include "base/units.h"
#include "base/utf8.h"
#include "output/cut.h"
#include "output/vector.h"

static const char *cut(const char *text, int64_t bytes, int64_t lines, uint32_t most_step)
{
    struct cutter cutter = {bytes, lines, "read the rest with some long command"};
    struct buffer out = {0};
    for (size_t left = strlen(text), step; left; text += step, left -= step) {
        step = 1 + next_random(most_step);
        step = MIN(step, left);
        cutter_feed(&cutter, text, step, &out);
    }
    cutter_finish(&cutter, &out);
    return buffer_to_arena(&out);
}

TEST(the_marker_counts_what_is_missing)
{
    assert_string_equal(
        cut("1\n2\n3\n4\n5\n", NONE, 3, 99),
        "1\n[tsjail: cut 6 bytes (3 lines); read the rest with some long command]\n5\n");
    assert_string_equal(cut("1\n2\n3", NONE, 3, 99), "1\n2\n3");
}

TEST(any_text_in_any_pieces_fits_its_budget_as_valid_utf8)
{
    static const char *const pieces[] = {"a", "word ", "\n", "\xc3\xa9", "\xf0\x9f\x98\x80"};
    for (int round = 0; round < 3000; round++) {
        AUTO_BUFFER text = {0};
        AUTO_BUFFER valid = {0};
        for (uint32_t count = next_random(600); count; count--)
            buffer_add(&text, pieces[round % 3 ? next_random(5) : 3 + next_random(2)]);
        int64_t bytes = 64 + next_random(900), lines = round % 2 ? NONE : 1 + next_random(40);
        const char *whole = cut(buffer_text(&text), bytes, lines, 1 << 30);
        size_t size = strlen(whole);
        assert_string_equal(cut(buffer_text(&text), bytes, lines, 9), whole);
        assert_true((int64_t)size <= bytes);
        assert_true((int64_t)count_newlines(whole, size) + (size && whole[size - 1] != '\n') <=
                    lines);
        utf8_append_valid(&valid, whole, size);
        assert_string_equal(buffer_text(&valid), whole);
        if ((int64_t)text.size <= bytes && lines == NONE)
            assert_string_equal(whole, buffer_text(&text));
    }
}

RUN_TESTS(T(the_marker_counts_what_is_missing),
          T(any_text_in_any_pieces_fits_its_budget_as_valid_utf8))
