/* Names, lists, the classifier and the parser. Nothing here connects, or looks a name up. */
#include "unit.h"

#include "run/net/address.h"
#include "run/net/http.h"
#include "run/net/upstream.h"
#include <sys/resource.h>

#define EACH(item, ...)                                                                            \
    const char *const *(item) = (const char *const[]){__VA_ARGS__, NULL};                          \
    *(item);                                                                                       \
    (item)++

static struct endpoint endpoint_of(const char *text)
{
    struct endpoint endpoint;

    if (!endpoint_parse(text, &endpoint))
        fail_msg("refused: %s", text);
    return endpoint;
}

static union address address_of(const char *text)
{
    union address address;

    assert_true(address_parse(text, 0, &address));
    return address;
}

static void a_host_has_one_spelling(UNUSED void **state)
{
    struct endpoint address = endpoint_of("[2001:DB8:0::1]:443");

    assert_string_equal(endpoint_of("API.Example.test.:8443").host, "api.example.test");
    assert_string_equal(endpoint_format(&address).text, "[2001:db8::1]:443");
}

static void malformed_names_are_refused(UNUSED void **state)
{
    AUTO_FREE char *long_label = xasprintf("a%063d.test", 0);
    AUTO_FREE char *long_name = xasprintf("a%062d.a%062d.a%062d.a%062d", 0, 0, 0, 0);
    struct endpoint endpoint;

    for (EACH(text, "", ".", "a..b", ".a", "a..", "-a.test", "a b", "a/b", "a@b", "a%2eb", "a\\b",
              "a\n", "b\xc3\xbc.test", "*.a", "a:", "a:0", "a:65536", "a:+1", "a:1:2", "127.1",
              "0x7f000001", "2130706433", "0177.0.0.1", "::1", "[::1", "[::1]x", "[a.test]",
              "[fe80::1%lo]", long_label, long_name)) {
        if (endpoint_parse(*text, &endpoint))
            fail_msg("accepted: %s", *text);
    }
}

static void an_allow_list_admits_only_its_hosts(UNUSED void **state)
{
    AUTO_NET_POLICY struct net_policy policy = {0};

    for (EACH(text, "a.test", "b.test:8443", "*.c.test", "a.test:443"))
        assert_ok(net_policy_allow(&policy, "--allow-host", *text));
    for (EACH(text, "a.test:80", "x.c.test:443", "x.y.c.test:80"))
        assert_false(net_policy_find(&policy, (struct endpoint[]){endpoint_of(*text)})->configured);
    for (EACH(text, "A.test.:443", "b.test:8443"))
        assert_true(net_policy_find(&policy, (struct endpoint[]){endpoint_of(*text)})->configured);
    for (EACH(text, "a.test:22", "x.a.test:443", "b.test:443", "c.test:443", "xc.test:443",
              "x.c.test.d:443"))
        assert_null(net_policy_find(&policy, (struct endpoint[]){endpoint_of(*text)}));
    assert_int_equal(policy.forwarded.count, 0);
}

static void a_local_port_is_forwarded_once_and_the_proxy_takes_another(UNUSED void **state)
{
    AUTO_NET_POLICY struct net_policy policy = {0};

    assert_int_equal(net_policy_proxy_port(&policy), 28128);
    for (EACH(text, "localhost:28128", "127.0.0.1:28128", "[::1]:28128", "0.0.0.0:28128"))
        assert_ok(net_policy_allow(&policy, "--allow-host", *text));
    assert_int_equal(policy.forwarded.count, 1);
    assert_int_equal(net_policy_proxy_port(&policy), 28129);
}

/* How many of a bare name, a configured name and a spelled-out address may lead to it. */
static void assert_admitted_by(int expected, const char *text)
{
    union address address = address_of(text);
    int count =
        address_is_allowed(
            &address, &(struct net_rule){{"a.test", 0}, .subdomains = false, .configured = false}) +
        address_is_allowed(
            &address, &(struct net_rule){{"a.test", 1}, .subdomains = false, .configured = true}) +
        address_is_allowed(&address,
                           &(struct net_rule){{"::1", 1}, .subdomains = false, .configured = true});

    if (count != expected)
        fail_msg("%d rules admit %s", count, text);
}

static void only_a_configured_endpoint_may_be_private(UNUSED void **state)
{
    for (EACH(text, "203.0.113.7", "172.15.255.255", "172.32.0.0", "100.128.0.0", "2001:db8::1",
              "::ffff:203.0.113.7", "64:ff9b::203.0.113.7"))
        assert_admitted_by(3, *text);
    for (EACH(text, "127.0.0.1", "127.9.9.9", "10.0.0.1", "172.16.0.0", "172.31.255.255",
              "192.168.1.1", "100.64.0.1", "::1", "fd12::1", "::ffff:127.0.0.1",
              "64:ff9b::10.0.0.1", "2002:c0a8:101::"))
        assert_admitted_by(2, *text);
    for (EACH(text, "169.254.169.254", "::ffff:169.254.169.254", "fd00:ec2::254", "100.100.100.200",
              "0.0.0.0", "::", "::10.0.0.1", "fe80::1", "224.0.0.1", "255.255.255.255", "ff02::1"))
        assert_admitted_by(1, *text);
}

static void an_address_that_cannot_be_checked_counts_as_this_machines(UNUSED void **state)
{
    union address address = address_of("203.0.113.7");
    struct rlimit usual;

    assert_ok(getrlimit(RLIMIT_NOFILE, &usual));
    assert_ok(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}));
    bool is_admitted = address_is_allowed(
        &address, &(struct net_rule){{"a.test", 0}, .subdomains = false, .configured = false});
    assert_ok(setrlimit(RLIMIT_NOFILE, &usual));
    assert_false(is_admitted);
}

static void a_mixed_answer_keeps_its_public_addresses(UNUSED void **state)
{
    struct addresses found = {{address_of("10.0.0.1"), address_of("203.0.113.7")}, 2};

    addresses_filter(&found, &(struct net_rule){.endpoint.host = "a.test"});
    assert_int_equal(found.count, 1);
    assert_true(address_is_in(&found.items[0], "203.0.113.7"));
}

static void no_proxy_takes_domains_ports_and_ranges(UNUSED void **state)
{
    char proxy[] = "p";
    char exceptions[] = "a.test, .b.test,*.c.test d.test:81,10.0.0.0/8";
    const struct net_upstream upstream = {proxy, proxy, exceptions};

    for (EACH(text, "a.test:1", "x.a.test:1", "x.b.test:1", "x.c.test:1", "d.test:81", "10.1.2.3:1",
              "localhost:1"))
        assert_null(upstream_choose(&upstream, (struct endpoint[]){endpoint_of(*text)}, true));
    for (EACH(text, "xa.test:1", "d.test:82", "203.0.113.7:1"))
        assert_non_null(upstream_choose(&upstream, (struct endpoint[]){endpoint_of(*text)}, true));
}

static enum request_status status_of(const char *bytes, size_t length)
{
    AUTO_HTTP_REQUEST struct http_request request = {0};

    return http_request_parse(bytes, length, &request);
}

static void a_plain_request_is_written_anew(UNUSED void **state)
{
    const char text[] = "PUT http://A.test?q HTTP/1.1\r\nHost: b.test\nproxy-authorization: x\r\n"
                        "Content-Length:  2 \r\nConnection: keep-alive\r\n\r\n";
    AUTO_HTTP_REQUEST struct http_request request = {0};
    AUTO_BUF struct buf head = {0};

    for (size_t length = 0; length < strlen(text); length++)
        assert_int_equal(status_of(text, length), REQUEST_PARTIAL);
    assert_int_equal(http_request_parse(text, strlen(text), &request), REQUEST_COMPLETE);
    http_request_format(&request, NULL, &head);
    assert_string_equal(head.data, "PUT /?q HTTP/1.1\r\nHost: a.test\r\nContent-Length: 2\r\n"
                                   "Connection: close\r\n\r\n");
    assert_int_equal(http_body_take(&request.body, "abc", 3), 2);
}

static void an_ambiguous_request_is_refused(UNUSED void **state)
{
    static char endless[MAX_HEAD_SIZE];

    for (EACH(headers, "Content-Length: 1\nContent-Length: 1", "Content-Length: -1", "A : b",
              " folded", "A: b\rC: d", "Content-Length: 1\nTransfer-Encoding: chunked",
              "Transfer-Encoding: gzip")) {
        AUTO_FREE char *text = xasprintf("GET http://a.test/ HTTP/1.1\n%s\n\n", *headers);
        assert_int_equal(status_of(text, strlen(text)), REQUEST_MALFORMED);
    }
    for (EACH(text, "\n\n", "GET\n\n", "GET / HTTP/1.1\n\n", "GET http://a/ HTTP/2\n\n",
              "GET  http://a/ HTTP/1.1\n\n"))
        assert_int_equal(status_of(*text, strlen(*text)), REQUEST_MALFORMED);
    for (EACH(text, "CONNECT a.test HTTP/1.1\n\n", "GET http://a.test@b.test/ HTTP/1.1\n\n"))
        assert_int_equal(status_of(*text, strlen(*text)), REQUEST_BAD_HOST);
    assert_int_equal(status_of("CONNECT a\0b:1 HTTP/1.1\n\n", 24), REQUEST_MALFORMED);
    assert_int_equal(status_of(endless, sizeof endless), REQUEST_TOO_LARGE);
}

static void a_chunked_body_ends_in_the_same_place_however_it_arrives(UNUSED void **state)
{
    const char text[] = "A\r\n0\r\n\r\n56789\r\n1\r\nx\r\n0\r\n\r\nGET";

    for (size_t cut = 0; cut <= strlen(text); cut++) {
        struct http_body body = {.part = BODY_SIZE_START};
        size_t first = http_body_take(&body, text, cut);
        assert_int_equal(first + http_body_take(&body, text + cut, strlen(text) - cut),
                         strlen(text) - 3);
    }
    for (EACH(odd, "1;x\r\n", "1\nx", "\r\n", "1\r\nxy", "fffffffffffffffff\r\n"))
        assert_true(http_body_take(&(struct http_body){.part = BODY_SIZE_START}, *odd,
                                   strlen(*odd)) < strlen(*odd));
}

static void an_answer_says_close_however_it_arrives(UNUSED void **state)
{
    const char text[] = "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nconnection: keep-alive\r\n"
                        "A: b\r\nKeep-Alive: timeout=5\r\n\r\nConnection: body\r\n\r\n";

    for (size_t cut = 1; cut < strlen(text); cut++) {
        AUTO_BUF struct buf out = {0};
        struct http_response response = {0};
        http_response_take(&response, text, cut, &out);
        http_response_take(&response, text + cut, strlen(text) - cut, &out);
        assert_string_equal(out.data, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nA: b\r\n"
                                      "Connection: close\r\n\r\nConnection: body\r\n\r\n");
    }
}

static void an_answer_with_no_whole_head_passes_unchanged(UNUSED void **state)
{
    for (EACH(text, "HTTP/1.1 200 OK\r\nA", "HT", "other\r\n\r\n")) {
        AUTO_BUF struct buf out = {0};
        struct http_response response = {0};
        http_response_take(&response, *text, strlen(*text), &out);
        http_response_take(&response, "", 0, &out);
        assert_string_equal(out.data, *text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_host_has_one_spelling),
        cmocka_unit_test(malformed_names_are_refused),
        cmocka_unit_test(an_allow_list_admits_only_its_hosts),
        cmocka_unit_test(a_local_port_is_forwarded_once_and_the_proxy_takes_another),
        cmocka_unit_test(only_a_configured_endpoint_may_be_private),
        cmocka_unit_test(an_address_that_cannot_be_checked_counts_as_this_machines),
        cmocka_unit_test(a_mixed_answer_keeps_its_public_addresses),
        cmocka_unit_test(no_proxy_takes_domains_ports_and_ranges),
        cmocka_unit_test(a_plain_request_is_written_anew),
        cmocka_unit_test(an_ambiguous_request_is_refused),
        cmocka_unit_test(a_chunked_body_ends_in_the_same_place_however_it_arrives),
        cmocka_unit_test(an_answer_says_close_however_it_arrives),
        cmocka_unit_test(an_answer_with_no_whole_head_passes_unchanged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
