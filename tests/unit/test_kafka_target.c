/* Answers that a healthy broker never gives, from librdkafka's mock cluster. */
#include "ward/transport/kafka/kafka_target.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <librdkafka/rdkafka_mock.h>

enum { API_PRODUCE = 0, API_OFFSET_FETCH = 9, API_FIND_COORDINATOR = 10, PARCELS = 4 };
enum { LATE_MS = 5000 }; /* longer than the timeout of ward's other admin requests */

static rd_kafka_t *host;
static rd_kafka_mock_cluster_t *mock;
static ClusterConfig cluster = {.name = "mock"};
static KafkaLink *clients;
static Target *target;

static int start(G_GNUC_UNUSED void **state)
{
    char problem[128];
    host = rd_kafka_new(RD_KAFKA_PRODUCER, NULL, problem, sizeof problem);
    mock = rd_kafka_mock_cluster_new(host, 1);
    cluster.brokers = rd_kafka_mock_cluster_bootstraps(mock);
    clients = kafka_link_new(&cluster);
    target = kafka_target_new(clients, "orders");
    return rd_kafka_mock_topic_create(mock, "orders", 1, 1);
}

static int stop(G_GNUC_UNUSED void **state)
{
    g_free(target->name);
    target->ops->free(target);
    kafka_link_free(clients);
    rd_kafka_mock_cluster_destroy(mock);
    rd_kafka_destroy(host);
    return 0;
}

static void expect_all(Delivery expected)
{
    Parcel parcels[PARCELS];
    for (int i = 0; i < PARCELS; i++)
        parcels[i] = (Parcel){.record = record_new(NULL, NULL), .position = NONE};
    target->ops->send(target, parcels, PARCELS, G_MAXINT64);
    for (int i = 0; i < PARCELS; i++) {
        assert_int_equal(parcels[i].delivery, expected);
        record_free(parcels[i].record);
        g_free(parcels[i].problem);
    }
}

static void answer_sends_with(rd_kafka_resp_err_t code)
{
    expect_all(DELIVERY_DELIVERED);
    for (int i = 0; i < 1000; i++)
        rd_kafka_mock_push_request_errors(mock, API_PRODUCE, 1, code);
}

static void test_a_leader_that_steps_down_may_have_appended(G_GNUC_UNUSED void **state)
{
    answer_sends_with(RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION);
    expect_all(DELIVERY_DOUBT);
}

static void test_so_may_a_broker_that_fails(G_GNUC_UNUSED void **state)
{
    answer_sends_with(RD_KAFKA_RESP_ERR_UNKNOWN);
    expect_all(DELIVERY_DOUBT);
}

static void test_a_denied_send_is_surely_unsent(G_GNUC_UNUSED void **state)
{
    answer_sends_with(RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED);
    expect_all(DELIVERY_LATER);
}

static void test_a_repeat_without_an_offset_is_searched_for(G_GNUC_UNUSED void **state)
{
    answer_sends_with(RD_KAFKA_RESP_ERR_DUPLICATE_SEQUENCE_NUMBER);
    expect_all(DELIVERY_DOUBT);
}

/* Asks for a group's offsets, after the mock has been told to answer `api` badly or late. */
static rd_kafka_queue_t *ask_group(int16_t api, rd_kafka_resp_err_t code, int delay_ms)
{
    KafkaClient *client = kafka_link_admin(clients, NULL);
    g_autoptr(KafkaPartitions) partitions = kafka_inspect_partitions(client, "orders", 0, NULL);
    assert_true(kafka_client_committed(client, partitions, NULL));
    rd_kafka_mock_broker_push_request_error_rtts(mock, 1, api, 1, code, delay_ms);
    rd_kafka_queue_t *replies = rd_kafka_queue_new(kafka_client_handle(client));
    kafka_client_ask_group(client, "billing", partitions, replies);
    return replies;
}

static rd_kafka_resp_err_t await_offsets(rd_kafka_queue_t *replies)
{
    rd_kafka_event_t *reply = rd_kafka_queue_poll(replies, -1);
    assert_non_null(rd_kafka_event_ListConsumerGroupOffsets_result(reply));
    const rd_kafka_resp_err_t code = rd_kafka_event_error(reply);
    rd_kafka_event_destroy(reply);
    rd_kafka_queue_destroy(replies);
    return code;
}

static void test_a_moved_coordinator_is_survived(G_GNUC_UNUSED void **state)
{
    await_offsets(ask_group(API_OFFSET_FETCH, RD_KAFKA_RESP_ERR_NOT_COORDINATOR, 0));
}

static void test_so_is_one_that_is_found_late(G_GNUC_UNUSED void **state)
{
    assert_int_equal(await_offsets(ask_group(API_FIND_COORDINATOR, 0, LATE_MS)), 0);
}

static void test_a_client_is_freed_with_its_request_unanswered(G_GNUC_UNUSED void **state)
{
    rd_kafka_queue_t *replies = ask_group(API_FIND_COORDINATOR, 0, LATE_MS);
    assert_null(rd_kafka_queue_poll(replies, 100));
    rd_kafka_queue_destroy(replies);
    g_clear_pointer(&clients->admin, kafka_client_free);
}

static void test_a_moved_coordinator_is_found_again(G_GNUC_UNUSED void **state)
{
    rd_kafka_mock_push_request_errors(mock, API_OFFSET_FETCH, 1, RD_KAFKA_RESP_ERR_NOT_COORDINATOR);
    assert_null(target->ops->lanes->committed(target, "billing", NULL));
    assert_null(clients->admin);
    g_autoptr(GArray) committed = target->ops->lanes->committed(target, "billing", NULL);
    assert_int_equal(committed->len, 1);
}

static void test_checksums_are_checked(G_GNUC_UNUSED void **state)
{
    rd_kafka_t *reader = kafka_client_handle(kafka_link_reader(clients, NULL));
    char value[8];
    size_t size = sizeof value;
    rd_kafka_conf_get(rd_kafka_conf(reader), "check.crcs", value, &size);
    assert_string_equal(value, "true");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_a_leader_that_steps_down_may_have_appended, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_so_may_a_broker_that_fails, start, stop),
        cmocka_unit_test_setup_teardown(test_a_denied_send_is_surely_unsent, start, stop),
        cmocka_unit_test_setup_teardown(test_a_repeat_without_an_offset_is_searched_for, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_a_moved_coordinator_is_survived, start, stop),
        cmocka_unit_test_setup_teardown(test_so_is_one_that_is_found_late, start, stop),
        cmocka_unit_test_setup_teardown(test_a_client_is_freed_with_its_request_unanswered, start,
                                        stop),
        cmocka_unit_test_setup_teardown(test_a_moved_coordinator_is_found_again, start, stop),
        cmocka_unit_test_setup_teardown(test_checksums_are_checked, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
