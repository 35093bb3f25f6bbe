package shop;

import java.io.UncheckedIOException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** A sink connector that reports what it cannot write, which Connect then dead-letters. */
public class BillingSink extends SinkConnector {
    @Override
    public String version() {
        return "1";
    }

    @Override
    public ConfigDef config() {
        return new ConfigDef();
    }

    @Override
    public Class<? extends Task> taskClass() {
        return BillingTask.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int maxTasks) {
        return List.of(Map.of());
    }

    @Override
    public void start(Map<String, String> properties) {}

    @Override
    public void stop() {}

    public static class BillingTask extends SinkTask {
        @Override
        public String version() {
            return "1";
        }

        @Override
        public void put(Collection<SinkRecord> orders) {
            for (SinkRecord order : orders) {
                try {
                    Billing.charge(order.key());
                } catch (UncheckedIOException failure) {
                    context.errantRecordReporter().report(order, failure);
                }
            }
        }

        @Override
        public void start(Map<String, String> properties) {}

        @Override
        public void stop() {}
    }
}
