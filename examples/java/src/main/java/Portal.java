import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * A center's portal, on the HTTP API of "projector serve". Its arguments are "URL CENTER search TEXT" or
 * "URL CENTER hide UUID BROKERS". If the server has --tokens, put the center's in VESSEL_TOKEN.
 */
public record Portal(String url, String center) {
  static final ObjectMapper JSON = new ObjectMapper();
  static final HttpClient HTTP = HttpClient.newHttpClient();

  public static void main(String[] args) throws Exception {
    if (args.length == 4 && args[2].equals("search")) {
      var found = new Portal(args[0], args[1]).get("/search?max_age=1s&q=" + encode(args[3]));
      for (var vessel : found.get("vessels")) {
        System.out.println(vessel.get("uuid").asText() + " " + vessel.get("name").asText());
      }
    } else if (args.length == 5 && args[2].equals("hide")) {
      new Portal(args[0], args[1]).hide(UUID.fromString(args[3]), args[4]);
      System.out.println("hidden");
    } else {
      throw new IllegalArgumentException("give URL CENTER search TEXT, or URL CENTER hide UUID BROKERS");
    }
  }

  /** Returns once no other center can get the vessel. */
  void hide(UUID vessel, String brokers) throws Exception {
    var path = "/vessels/" + vessel;
    if (!get(path).get("creation_center").asText().equals(center)) {
      throw new IllegalArgumentException("that is another center's vessel");
    }
    var receipt = publishHide(vessel.toString(), brokers);
    if (!get(path + "?after=" + encode(receipt)).get("visibility").asText().equals("creation_center_only")) {
      throw new IllegalStateException("not hidden: a later event reveals it");
    }
  }

  JsonNode get(String path) throws IOException, InterruptedException {
    var request = HttpRequest.newBuilder(URI.create(url + "/v1/centers/" + encode(center) + path))
        .timeout(Duration.ofSeconds(20));
    var token = System.getenv("VESSEL_TOKEN");
    if (token != null) {
      request.header("Authorization", "Bearer " + token);
    }
    var answer = HTTP.send(request.build(), BodyHandlers.ofByteArray());
    var body = JSON.readTree(answer.body());
    if (answer.statusCode() != 200) {
      throw new IOException(body.path("code").asText() + ": " + body.path("detail").asText());
    }
    return body;
  }

  String publishHide(String vessel, String brokers) throws Exception {
    var event = Map.of(
        "specversion", "1.0",
        "id", UUID.randomUUID().toString(),
        "source", "/centers/" + encode(center),
        "type", "vessel.visibility_changed",
        "subject", vessel,
        "time", Instant.now().toString(),
        "data", Map.of("visibility", "creation_center_only"));
    Map<String, Object> config = Map.of("bootstrap.servers", brokers, "acks", "all");
    try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      var topic = System.getenv().getOrDefault("PROJECTOR_TOPIC", "vessel-events");
      var record = new ProducerRecord<>(topic, vessel, JSON.writeValueAsString(event));
      record.headers().add("content-type", "application/cloudevents+json".getBytes(UTF_8));
      var stored = producer.send(record).get();
      return topic + "/" + stored.partition() + "/" + stored.offset() + "@" + stored.timestamp();
    }
  }

  static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
