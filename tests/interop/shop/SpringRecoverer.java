package shop;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.listener.DeadLetterPublishingRecoverer;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.util.backoff.FixedBackOff;

/** A listener behind DeadLetterPublishingRecoverer, with its default topic and headers. */
@Configuration
@EnableKafka
public class SpringRecoverer {
    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory() {
        var factory = SpringClients.listeners();
        var recoverer = new DeadLetterPublishingRecoverer(SpringClients.template());
        factory.setCommonErrorHandler(new DefaultErrorHandler(recoverer, new FixedBackOff(0, 1)));
        return factory;
    }

    @KafkaListener(topics = "${shop.topic}", groupId = "${shop.group}")
    public void onOrder(ConsumerRecord<String, String> order) {
        Billing.charge(order.key());
    }

    public static void main(String[] args) {
        new AnnotationConfigApplicationContext(SpringRecoverer.class);
    }
}
