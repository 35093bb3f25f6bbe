package shop;

import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.serialization.Deserializer;

/** The work that every program does. It fails for as long as the file shop.broken exists. */
public final class Billing {
    static final String BROKERS = System.getProperty("shop.brokers");
    static final String TOPIC = System.getProperty("shop.topic");
    static final String GROUP = System.getProperty("shop.group");

    private Billing() {}

    static void charge(Object key) {
        if (isBroken()) {
            throw new UncheckedIOException(
                    "cannot charge " + key, new ConnectException("Connection refused"));
        }
        System.out.println("charged " + key);
    }

    private static boolean isBroken() {
        return Files.exists(Path.of(System.getProperty("shop.broken")));
    }

    /** While broken, refuses whatever does not look like a JSON object. */
    public static final class OrderDeserializer implements Deserializer<String> {
        @Override
        public String deserialize(String topic, byte[] data) {
            String text = new String(data, StandardCharsets.UTF_8);
            if (isBroken() && !text.startsWith("{")) {
                throw new SerializationException("not an order");
            }
            return text;
        }
    }
}
