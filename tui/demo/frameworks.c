/* Dead letters as three frameworks write them. */
#include "service.h"

#include <string.h>

#define SPRING "org.springframework.kafka.listener."
#define CONNECT "org.apache.kafka.connect."

static G_GNUC_PRINTF(3, 4) void add_text(Record *letter, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(GBytes) value = g_bytes_new_take(text, strlen(text));
    record_add_header(letter, name, value);
}

static void add_binary(Record *letter, const char *name, int64_t number, gsize size)
{
    guint64 big = GUINT64_TO_BE((guint64)number);
    g_autoptr(GBytes) value = g_bytes_new((const char *)&big + sizeof big - size, size);
    record_add_header(letter, name, value);
}

static void add_originals(Record *letter, const Record *record)
{
    for (guint i = 0; i < record->headers->len; i++)
        record_add_header(letter, record_header(record, i)->name, record_header(record, i)->value);
}

static void add_spring(Record *letter, const Service *service, int32_t partition, int64_t offset,
                       const Thrown *thrown)
{
    const char *wrapper = SPRING "ListenerExecutionFailedException";
    add_text(letter, "kafka_dlt-exception-fqcn", "%s", wrapper);
    add_text(letter, "kafka_dlt-exception-cause-fqcn", "%s", thrown->class);
    add_text(letter, "kafka_dlt-exception-message", "Listener failed; %s", thrown->message);
    add_text(letter, "kafka_dlt-exception-stacktrace",
             "%s: Listener failed\n"
             "\tat " SPRING "KafkaMessageListenerContainer$ListenerConsumer.decorateException("
             "KafkaMessageListenerContainer.java:2873)\n"
             "\tat " SPRING "KafkaMessageListenerContainer$ListenerConsumer.pollAndInvoke("
             "KafkaMessageListenerContainer.java:1444)\n"
             "\tat java.base/java.lang.Thread.run(Thread.java:840)\n"
             "Caused by: %s: %s\n%s\t... 3 more\n",
             wrapper, thrown->class, thrown->message, thrown->frames);
    add_text(letter, "kafka_dlt-original-topic", "%s", service->topic);
    add_binary(letter, "kafka_dlt-original-partition", partition, 4);
    add_binary(letter, "kafka_dlt-original-offset", offset, 8);
    add_binary(letter, "kafka_dlt-original-timestamp", letter->time / G_TIME_SPAN_MILLISECOND, 8);
    add_text(letter, "kafka_dlt-original-timestamp-type", "CreateTime");
    add_text(letter, "kafka_dlt-original-consumer-group", "%s", service->group);
}

static void add_smallrye(Record *letter, const Service *service, int32_t partition, int64_t offset,
                         const Thrown *thrown)
{
    add_text(letter, "dead-letter-exception-class-name", "%s", thrown->class);
    add_text(letter, "dead-letter-reason", "%s", thrown->message);
    add_text(letter, "dead-letter-topic", "%s", service->topic);
    add_text(letter, "dead-letter-partition", "%d", partition);
    add_text(letter, "dead-letter-offset", "%" G_GINT64_FORMAT, offset);
}

static void add_connect(Record *letter, const Service *service, int32_t partition, int64_t offset,
                        const Thrown *thrown)
{
    const char *wrapper = CONNECT "errors.DataException";
    const char *message = "Converting byte[] to Kafka Connect data failed";
    add_text(letter, "__connect.errors.topic", "%s", service->topic);
    add_text(letter, "__connect.errors.partition", "%d", partition);
    add_text(letter, "__connect.errors.offset", "%" G_GINT64_FORMAT, offset);
    add_text(letter, "__connect.errors.connector.name", "%s", service->group + strlen("connect-"));
    add_text(letter, "__connect.errors.task.id", "0");
    add_text(letter, "__connect.errors.stage", "VALUE_CONVERTER");
    add_text(letter, "__connect.errors.class.name", CONNECT "json.JsonConverter");
    add_text(letter, "__connect.errors.exception.class.name", "%s", wrapper);
    add_text(letter, "__connect.errors.exception.message", "%s", message);
    add_text(letter, "__connect.errors.exception.stacktrace",
             "%s: %s\n"
             "\tat " CONNECT "json.JsonConverter.toConnectData(JsonConverter.java:333)\n"
             "\tat " CONNECT "runtime.WorkerSinkTask.convertMessages(WorkerSinkTask.java:513)\n"
             "Caused by: %s: %s\n%s\t... 2 more\n",
             wrapper, message, thrown->class, thrown->message, thrown->frames);
}

/* It fails at the moment that it was sent, which for the day's history is in the past. */
Record *service_dead_letter(const Service *service, const Record *record, int32_t partition,
                            int64_t offset, const Thrown *thrown)
{
    Record *letter = record_new(record->key, record->value);
    letter->time = record->time;
    if (service->framework == FRAMEWORK_SMALLRYE)
        add_smallrye(letter, service, partition, offset, thrown);
    add_originals(letter, record);
    if (service->framework == FRAMEWORK_SPRING)
        add_spring(letter, service, partition, offset, thrown);
    if (service->framework == FRAMEWORK_CONNECT)
        add_connect(letter, service, partition, offset, thrown);
    return letter;
}
