#include "unit.h"

#include "base/arena.h"
#include "net/wire.h"

static struct destination parsed(const char *text)
{
    struct destination destination;
    assert_true(destination_parse(text, strlen(text), &destination));
    return destination;
}

static bool allows(const char *rule, const char *text)
{
    static struct allowlist list;
    struct destination destination = parsed(text);
    list.count = rule && destination_parse_rule(rule, list.rules);
    return allowlist_has(&list, &destination);
}

TEST(names_match_on_label_boundaries_with_their_port)
{
    assert_true(allows("a.org", "A.ORG.:443") && allows("a.org", "a.org:80") &&
                allows("a.org:22", "a.org:22"));
    assert_true(allows("*.a.org", "x.y.a.org:443") && allows("127.0.0.1:5", "0x7f.1:5") &&
                allows("::1", "[0::1]:80"));
    assert_false(allows(NULL, "a.org:443") || allows("a.org", "a.org:22") ||
                 allows("a.org:22", "a.org:443"));
    assert_false(allows("a.org", "xa.org:443") || allows("a.org", "a.org.x:443") ||
                 allows("a.org", "x.a.org:443"));
    assert_false(allows("*.a.org", "a.org:443") || allows("*.a.org", "xa.org:443"));
}

TEST(odd_hosts_are_not_parsed)
{
    const char *bad[] = {"",         "a@b.org", "a.org:", "a.org:0",  "a.org:65536",
                         "a..org",   "a.org..", "a b",    "a%00.org", "[::1",
                         "[::1%lo]", "a.org/x", "[::1]x"};
    struct destination destination;
    for (size_t i = 0; i < COUNT(bad); i++)
        assert_false(destination_parse(bad[i], strlen(bad[i]), &destination));
    assert_false(destination_parse("a.org\0.b.org", 12, &destination));
}

TEST(addresses_are_classed_in_any_spelling)
{
    const char *closed[] = {
        "127.0.0.1",         "2130706433",       "0177.1",         "0.0.0.0",
        "10.1.2.3",          "172.31.0.1",       "192.168.0.1",    "169.254.1.1",
        "100.64.0.1",        "224.0.0.1",        "[::1]",          "[::]",
        "[::ffff:10.0.0.1]", "[::10.0.0.1]",     "[fe80::1]",      "[fd00::1]",
        "[ff02::1]",         "[64:ff9b::a00:1]", "[2002:a00:1::]", "[2001::1]"};
    const char *open[] = {"203.0.113.1", "172.32.0.1", "[2001:db8::1]", "[64:ff9b::cb00:7101]"};
    for (size_t i = 0; i < COUNT(closed); i++)
        assert_true(parsed(closed[i]).is_address && !address_is_public(parsed(closed[i]).address));
    for (size_t i = 0; i < COUNT(open); i++)
        assert_true(address_is_public(parsed(open[i]).address));
}

TEST(a_request_goes_on_with_the_host_that_was_checked)
{
    const char *head = "GET http://A.org:81?q HTTP/1.1\r\nhost: b.org\r\n "
                       "more\r\nProxy-Authorization: x\r\nAccept: *\r\n\r\n";
    struct http_request request;
    char out[REWRITE_ROOM] = {0};
    assert_int_equal(http_head_size(head, strlen(head)), strlen(head));
    assert_true(http_parse_request(head, strlen(head), &request));
    http_rewrite_request(head, strlen(head), &request, NULL, out);
    assert_string_equal(
        out, "GET /?q HTTP/1.1\r\nHost: a.org:81\r\nAccept: *\r\nConnection: close\r\n\r\n");
    head = "PUT / HTTP/1.1\r\nContent-Length: -60\r\n\r\n";
    assert_int_equal(http_body_size(head, strlen(head)), -1);
    assert_int_equal(http_head_size("GET / HTTP/1.1\nHost: x", 22), WIRE_INVALID);
}

TEST(a_server_name_is_found_across_records)
{
    char hello[] = "\x16\3\1\0\x36\1\0\0\x36\3\3rrrrrrrrrrrrrrrrrrrrrrrrrrrrrrrr\0\0\0\0\0\x0e\0\0"
                   "\0\x0a\0\x08\0\0\5a\x16\3\1\0\4.org";
    struct destination server;
    for (size_t size = 1; size < sizeof hello - 1; size++)
        assert_int_equal(tls_parse_hello(hello, size, &server), WIRE_INCOMPLETE);
    assert_int_equal(tls_parse_hello(hello, sizeof hello - 1, &server), sizeof hello - 1);
    assert_string_equal(server.name, "a.org");
}

RUN_TESTS(T(names_match_on_label_boundaries_with_their_port), T(odd_hosts_are_not_parsed),
          T(addresses_are_classed_in_any_spelling),
          T(a_request_goes_on_with_the_host_that_was_checked),
          T(a_server_name_is_found_across_records))
