package shop;

import java.net.URI;
import java.nio.charset.StandardCharsets;
import org.springframework.amqp.core.MessageListener;
import org.springframework.amqp.rabbit.config.RetryInterceptorBuilder;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;
import org.springframework.amqp.rabbit.retry.RepublishMessageRecoverer;

/** A listener behind RepublishMessageRecoverer, which adds a trace only if shop.trace is true. */
public class SpringAmqp {
    public static void main(String[] args) {
        var connections = new CachingConnectionFactory(URI.create(Billing.BROKERS));
        var recoverer = new RepublishMessageRecoverer(
                new RabbitTemplate(connections), "", Billing.TOPIC + ".dlq");
        if (Boolean.getBoolean("shop.trace")) {
            recoverer.includeStackTrace(true);
        }
        var container = new SimpleMessageListenerContainer(connections);
        container.setQueueNames(Billing.TOPIC);
        container.setAdviceChain(
                RetryInterceptorBuilder.stateless().maxRetries(0).recoverer(recoverer).build());
        container.setMessageListener((MessageListener) message ->
                Billing.charge(new String(message.getBody(), StandardCharsets.UTF_8)));
        container.afterPropertiesSet();
        container.start();
    }
}
