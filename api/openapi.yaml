openapi: 3.1.0
info:
  title: vessel-projector
  version: "1"
  description: |
    The reads of the vessel tables, as `projector serve` answers them. Each names the center that asks, and shows it
    the public vessels and its own. A read shows every event that was confirmed before it began, or fails.

    To confirm a hide, publish it, and get the vessel as its creation center with `after` set to the event's receipt.
    It is confirmed if the answer is 200 and `visibility` is `creation_center_only`. From then on no other center
    gets the vessel.

    An unknown parameter is a 400. Every answer has `Cache-Control: no-store`. Objects may gain members, and streams
    may gain kinds of event.
servers:
  - url: http://127.0.0.1:8090
security:
  - {}
  - token: []
paths:
  /v1/centers:
    get:
      operationId: listCenters
      summary: The centers that the caller may read as.
      responses:
        "200":
          description: Those of `--center`, or the token's own.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Centers"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/centers/{center}/vessels:
    get:
      operationId: listVessels
      summary: Every vessel that the center sees, or those of a name or a category.
      description: The order is stable, but not alphabetical. For a sorted list or a search box, use `search`.
      parameters:
        - $ref: "#/components/parameters/center"
        - name: name
          in: query
          description: Part of the name, whatever its case and accents. Not with `category`.
          schema: {type: string, minLength: 1, maxLength: 100}
        - name: category
          in: query
          schema: {type: string, minLength: 1}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/max_age"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/centers/{center}/vessels/{id}:
    get:
      operationId: getVessel
      summary: One vessel.
      description: A vessel that is hidden from the center gets the same 404 as one that does not exist.
      parameters:
        - $ref: "#/components/parameters/center"
        - name: id
          in: path
          required: true
          description: The UUID, or `KIND:VALUE` if the vessel was published under such an id.
          schema: {type: string, examples: ["imo:9074729"]}
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/max_age"
      responses:
        "200":
          description: The vessel.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Vessel"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/centers/{center}/departures/{port}:
    get:
      operationId: listDepartures
      summary: The cargo vessels whose last departure was from a port, newest first.
      parameters:
        - $ref: "#/components/parameters/center"
        - name: port
          in: path
          required: true
          schema: {type: string, examples: [FRLEH]}
        - name: since
          in: query
          description: |
            An RFC 3339 time, or a duration back from now. By default 20 hours, or as long as the keyspace keeps
            departures if that is less. Asking for more than it keeps is a 400.
          schema: {type: string, examples: [6h, "2026-03-01T08:00:00Z"]}
        - name: until
          in: query
          description: The same, for the end of the window. Both ends are included.
          schema: {type: string, examples: [1h]}
        - $ref: "#/components/parameters/cursor"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/max_age"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/centers/{center}/search:
    get:
      operationId: search
      summary: A search for people to use. A vessel must match every parameter that is given.
      parameters:
        - $ref: "#/components/parameters/center"
        - name: q
          in: query
          description: |
            A name or its first letters, or a whole IMO number, MMSI or call sign. It forgives case, accents,
            punctuation, word order and a typo. With none, the order is alphabetical.
          schema: {type: string, maxLength: 100}
        - name: category
          in: query
          schema: {type: string}
        - name: creation_center
          in: query
          schema: {type: string}
        - name: port
          in: query
          description: The port of the last departure, however long ago.
          schema: {type: string}
        - name: attribute
          in: query
          description: "`KEY=VALUE`. It repeats."
          schema: {type: array, maxItems: 16, items: {type: string, examples: [flag=MT]}}
        - name: offset
          in: query
          schema: {type: integer, minimum: 0, default: 0}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/max_age"
      responses:
        "200":
          description: A page of the matches, best first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Found"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/centers/{center}/changes:
    get:
      operationId: watchChanges
      summary: Vessels as they change, as server-sent events.
      description: |
        The stream may repeat a vessel, but misses none. Each event's `data` is one line of JSON.

        | `event` | `data` | `id` |
        |---|---|---|
        | `change` | a `Change` | resumes after this change |
        | `state` | a `State`. A stream is not live until one says so. | if it is live, resumes from here |
        | `problem` | a `Problem`. The stream then ends. | none |

        A comment line comes every 15 seconds. To keep a copy, open the stream, load the vessels once it is live, and
        then apply the changes. If the stream ends, open it again with the last `id`, which lasts seven days.

        The code `lost`, as a 410 or in a `problem`, means that the changes since that `id` are no longer known.
        Drop the copy, and start again with no `id`.
      parameters:
        - $ref: "#/components/parameters/center"
        - name: from
          in: query
          description: The `id` to resume from. With none, the stream starts where the tables are.
          schema: {type: string}
        - name: Last-Event-ID
          in: header
          description: The same, as `EventSource` sends it. It takes the place of `from`.
          schema: {type: string}
      responses:
        "200":
          description: The stream. The schema is that of an event's `data`.
          content:
            text/event-stream:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Change"
                  - $ref: "#/components/schemas/State"
                  - $ref: "#/components/schemas/Problem"
        default: {$ref: "#/components/responses/Problem"}
  /livez:
    get:
      operationId: live
      summary: Whether the process answers.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: ready
      summary: Whether the fleet is in memory and current, and the tokens could be read.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      summary: Metrics, for Prometheus.
      security: []
      responses:
        "200": {$ref: "#/components/responses/Text"}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: describe
      summary: This document.
      security: []
      responses:
        "200":
          description: This document.
          content:
            application/yaml:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed if the server has `--tokens`. A token opens its own center and no other.
  parameters:
    center:
      name: center
      in: path
      required: true
      description: The center that asks. Case matters.
      schema: {type: string, examples: [oslo]}
    cursor:
      name: cursor
      in: query
      description: The `next` of the page before.
      schema: {type: string}
    limit:
      name: limit
      in: query
      schema: {type: integer, minimum: 1, maximum: 10000, default: 50}
    after:
      name: after
      in: query
      description: |
        Wait, for ten seconds at most, until the tables reflect the event with this receipt. It repeats.

        A receipt is `TOPIC/PARTITION/OFFSET@TIMESTAMP`, all from Kafka's acknowledgement of the record. The timestamp
        is in Unix milliseconds. `@TIMESTAMP` may be left out, but it tells a re-created topic from the old one.
      schema: {type: array, items: {type: string, examples: ["vessel-events/3/81@1772352000000"]}}
    max_age:
      name: max_age
      in: query
      description: |
        Answer from memory, which may lack what was confirmed within this duration (10s at most), a hide included. It never lacks
        the events of `after`.
      schema: {type: string, examples: [1s, 250ms]}
  responses:
    Page:
      description: A page. Only the last has fewer than `limit` vessels.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Page"}
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
    Problem:
      description: |
        | Status | `code` | Means |
        |---|---|---|
        | 400 | `invalid` | a bad or unknown parameter; `detail` says which |
        | 401 | `unauthorized` | no token, or one that is unknown or revoked |
        | 403 | `forbidden` | a center that the caller may not read as |
        | 404 | `not_found` | no such vessel, or one that is hidden from the center |
        | 404 | `no_route` | no such path |
        | 405 | `read_only` | a method other than GET or HEAD |
        | 410 | `lost` | the changes since that `id` are no longer known |
        | 421 | `wrong_host` | with `--center`, a `Host` that is not loopback |
        | 422 | `refused` | the projector refused an event of `after` |
        | 429 | `busy` | too many reads or streams at once; try again |
        | 500 | `too_large` | the fleet does not fit in the server's memory |
        | 503 | `not_projected` | the wait for `after` ran out; try again |
        | 503 | `unavailable` | the tables cannot be read, or the server is stopping; try again |
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
  schemas:
    Vessel:
      type: object
      required: [uuid, name, category, visibility, creation_center, last_departure_port, last_departure_time, attributes]
      properties:
        uuid: {type: string, format: uuid}
        name: {type: string}
        category: {type: string}
        visibility: {type: string, enum: [all_centers, creation_center_only]}
        creation_center: {type: string}
        last_departure_port:
          type: [string, "null"]
          description: Null, as is the time, unless the vessel is cargo and has departed.
        last_departure_time: {type: [string, "null"], format: date-time}
        attributes:
          type: object
          description: The producer's own fields, such as `imo`.
          additionalProperties: {type: string}
    Page:
      type: object
      required: [vessels, next]
      properties:
        vessels: {type: array, items: {$ref: "#/components/schemas/Vessel"}}
        next: {type: string, description: "The `cursor` of the following page, or empty after the last."}
    Found:
      type: object
      required: [vessels, total, matches]
      properties:
        vessels: {type: array, items: {$ref: "#/components/schemas/Vessel"}}
        total: {type: integer, description: "How many match, on all pages."}
        matches:
          type: array
          description: |
            How `q` matched each of `vessels`; empty if there is no `q`. `typo` and `part_of_text` are near misses,
            which may well be another vessel. Later releases may add values.
          items: {type: string, examples: [identifier, name, former_name, typo, part_of_text]}
    Centers:
      type: object
      required: [centers, any]
      properties:
        centers: {type: array, items: {type: string}}
        any: {type: boolean, description: Whether every other center is open too.}
    Change:
      type: object
      required: [uuid, gone, vessel]
      properties:
        uuid: {type: string, format: uuid}
        gone: {type: boolean, description: "The vessel is deleted, or hidden from the center."}
        vessel:
          description: The vessel as it is now, or null if it is gone.
          oneOf: [{$ref: "#/components/schemas/Vessel"}, {type: "null"}]
    State:
      type: object
      required: [live, cause]
      properties:
        live: {type: boolean, description: Whether changes are being reported as they happen.}
        cause: {type: string, description: "Why it is not live, for people. Empty if it is."}
    Problem:
      type: object
      required: [status, title, code, detail]
      properties:
        status: {type: integer}
        title: {type: string}
        code:
          type: string
          description: What a program should go by.
          enum: [invalid, unauthorized, forbidden, not_found, no_route, read_only, lost, wrong_host, refused, busy,
            too_large, not_projected, unavailable]
        detail: {type: string, description: For people.}
