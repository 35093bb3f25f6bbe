package shop;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.EnableKafkaRetryTopic;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.scheduling.TaskScheduler;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** A listener with RetryableTopic: three attempts, through one retry topic. */
@Configuration
@EnableKafkaRetryTopic
public class SpringRetryTopics {
    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory() {
        return SpringClients.listeners();
    }

    @Bean
    KafkaTemplate<String, Object> kafkaTemplate() {
        return SpringClients.template();
    }

    @Bean
    TaskScheduler scheduler() {
        return new ThreadPoolTaskScheduler();
    }

    @RetryableTopic(backOff = @BackOff(delay = 100), autoCreateTopics = "false")
    @KafkaListener(topics = "${shop.topic}", groupId = "${shop.group}")
    public void onOrder(ConsumerRecord<String, String> order) {
        Billing.charge(order.key());
    }

    public static void main(String[] args) {
        new AnnotationConfigApplicationContext(SpringRetryTopics.class);
    }
}
