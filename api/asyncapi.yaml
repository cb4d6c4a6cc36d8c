asyncapi: 3.0.0
info:
  title: Vessel projector
  version: 1.0.0
  description: |
    The projector reads vessel events from Kafka and keeps Cassandra's query
    tables in step with them. Events are CloudEvents 1.0 as JSON. This document
    shows structured mode; binary mode, with ce_* headers, is accepted too.
    So is Avro, given a schema registry: see the schemas in avro/.
    A record's value may be up to 64 KiB.
defaultContentType: application/cloudevents+json

channels:
  vesselEvents:
    address: vessel-events
    description: Holds the whole history, so it is neither compacted nor expired.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy: [delete]
          retention.ms: -1
    messages:
      created:
        $ref: "#/components/messages/created"
      departureRecorded:
        $ref: "#/components/messages/departureRecorded"
      visibilityChanged:
        $ref: "#/components/messages/visibilityChanged"
      deleted:
        $ref: "#/components/messages/deleted"

operations:
  project:
    action: receive
    summary: Applies committed records. An invalid one becomes a dead letter.
    channel:
      $ref: "#/channels/vesselEvents"

components:
  messageTraits:
    keyed:
      headers:
        type: object
        properties:
          content-type:
            description: CloudEvents SDKs need it to read a structured record.
            const: application/cloudevents+json
      bindings:
        kafka:
          key:
            type: string
            format: uuid
            description: The vessel's UUID, partitioned by murmur2 as Java's client does.

  messages:
    created:
      name: vessel.created
      summary: Creates, renames or brings back a vessel.
      traits:
        - $ref: "#/components/messageTraits/keyed"
      payload:
        $ref: "events.schema.json#/definitions/created"
      examples:
        - payload:
            specversion: "1.0"
            id: "81"
            source: /centers/le-havre
            type: vessel.created
            subject: 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11
            time: "2026-03-01T08:00:00Z"
            data:
              name: Belle Étoile
              category: cargo
              creation_center: le-havre
              visibility: all_centers
              attributes:
                imo: "9074729"
                flag: MT
    departureRecorded:
      name: vessel.departure_recorded
      summary: Reports that a vessel left a port, or corrects that.
      traits:
        - $ref: "#/components/messageTraits/keyed"
      payload:
        $ref: "events.schema.json#/definitions/departureRecorded"
      examples:
        - payload:
            specversion: "1.0"
            id: "82"
            source: /centers/le-havre
            type: vessel.departure_recorded
            subject: 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11
            time: "2026-03-01T09:05:00Z"
            data:
              port: FRLEH
              departed_at: "2026-03-01T09:00:00Z"
        - summary: It left earlier than was reported.
          payload:
            specversion: "1.0"
            id: "85"
            source: /centers/le-havre
            type: vessel.departure_recorded
            subject: 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11
            time: "2026-03-01T09:10:00Z"
            data:
              port: FRLEH
              departed_at: "2026-03-01T08:30:00Z"
              correction: true
        - summary: It has not left at all.
          payload:
            specversion: "1.0"
            id: "86"
            source: /centers/le-havre
            type: vessel.departure_recorded
            subject: 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11
            time: "2026-03-01T09:15:00Z"
            data:
              correction: true
    visibilityChanged:
      name: vessel.visibility_changed
      summary: Hides a vessel from other centers, or reveals it.
      traits:
        - $ref: "#/components/messageTraits/keyed"
      payload:
        $ref: "events.schema.json#/definitions/visibilityChanged"
      examples:
        - payload:
            specversion: "1.0"
            id: "83"
            source: /centers/le-havre
            type: vessel.visibility_changed
            subject: 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11
            time: "2026-03-01T10:00:00Z"
            data:
              visibility: creation_center_only
    deleted:
      name: vessel.deleted
      summary: Removes a vessel from the tables.
      traits:
        - $ref: "#/components/messageTraits/keyed"
      payload:
        $ref: "events.schema.json#/definitions/deleted"
      examples:
        - payload:
            specversion: "1.0"
            id: "84"
            source: /centers/le-havre
            type: vessel.deleted
            subject: 0b5e7c1e-8f4a-4f0e-9d57-3c1f6f0a2b11
            time: "2026-03-01T11:00:00Z"
