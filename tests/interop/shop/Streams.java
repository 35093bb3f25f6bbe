package shop;

import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.LogAndContinueExceptionHandler;
import org.apache.kafka.streams.errors.LogAndContinueProcessingExceptionHandler;
import org.apache.kafka.streams.kstream.Consumed;

/** A topology whose failures go to Kafka Streams' own dead-letter queue. */
public final class Streams {
    private Streams() {}

    public static void main(String[] args) {
        var orders = Serdes.serdeFrom(new StringSerializer(), new Billing.OrderDeserializer());
        var builder = new StreamsBuilder();
        builder.stream(Billing.TOPIC, Consumed.with(Serdes.String(), orders))
                .foreach((key, order) -> Billing.charge(key));

        var settings = new Properties();
        settings.put("bootstrap.servers", Billing.BROKERS);
        settings.put("application.id", Billing.GROUP);
        settings.put("state.dir", "state");
        settings.put("commit.interval.ms", 200);
        settings.put("errors.dead.letter.queue.topic.name", Billing.TOPIC + "-dlt");
        settings.put("deserialization.exception.handler", LogAndContinueExceptionHandler.class);
        settings.put("processing.exception.handler", LogAndContinueProcessingExceptionHandler.class);
        new KafkaStreams(builder.build(), settings).start();
    }
}
