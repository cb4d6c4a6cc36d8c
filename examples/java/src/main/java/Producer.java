import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Publishes one vessel to the brokers that its argument names. */
public class Producer {
  public static void main(String[] args) throws Exception {
    var vessel = "c4a9e0f3-61d8-4b25-9e7a-08d3f1b5a603";
    var event = Map.of(
        "specversion", "1.0",
        "id", UUID.randomUUID().toString(),
        "source", "/centers/genoa",
        "type", "vessel.created",
        "subject", vessel,
        "time", Instant.now().toString(),
        "data", Map.of(
            "name", "Città di Prua",
            "category", "passenger",
            "creation_center", "genoa",
            "visibility", "all_centers"));

    // The default partitioner is murmur2 of the key.
    Map<String, Object> config = Map.of("bootstrap.servers", args[0], "acks", "all");
    try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      var value = new ObjectMapper().writeValueAsString(event);
      var record = new ProducerRecord<>("vessel-events", vessel, value);
      record.headers().add("content-type", "application/cloudevents+json".getBytes(UTF_8));
      var stored = producer.send(record).get();
      System.out.println(stored.topic() + "/" + stored.partition() + "/" + stored.offset());
    }
  }
}
