package shop;

import java.util.Map;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.support.serializer.DelegatingByTypeSerializer;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;

/** The clients of both Spring programs. */
final class SpringClients {
    private SpringClients() {}

    static KafkaTemplate<String, Object> template() {
        // A value that could not be deserialised reaches the template as bytes.
        var values = new DelegatingByTypeSerializer(Map.of(
                byte[].class, new ByteArraySerializer(), String.class, new StringSerializer()));
        return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(
                Map.of("bootstrap.servers", Billing.BROKERS), new StringSerializer(), values));
    }

    static ConcurrentKafkaListenerContainerFactory<String, String> listeners() {
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<String, String>(
                Map.of("bootstrap.servers", Billing.BROKERS, "auto.offset.reset", "earliest"),
                StringDeserializer::new,
                () -> new ErrorHandlingDeserializer<>(new Billing.OrderDeserializer())));
        factory.getContainerProperties().setPollTimeout(200);
        return factory;
    }
}
