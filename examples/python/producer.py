"""Publishes one vessel: python producer.py BROKERS"""

import json
import sys
import uuid
from datetime import datetime, timezone

from confluent_kafka import Producer

producer = Producer({
    "bootstrap.servers": sys.argv[1],
    "acks": "all",
    "enable.idempotence": True,
    "partitioner": "murmur2_random",  # as Java and Go; this client's default differs
    "delivery.timeout.ms": 30_000,
})

vessel = "7d1c5a52-3b0e-4c47-8a36-5f2e9b6c4d02"
event = {
    "specversion": "1.0",
    "id": str(uuid.uuid4()),
    "source": "/centers/bergen",
    "type": "vessel.created",
    "subject": vessel,
    "time": datetime.now(timezone.utc).isoformat(),
    "data": {
        "name": "Nordlys Trål",
        "category": "fishing",
        "creation_center": "bergen",
        "visibility": "all_centers",
    },
}


def report(error, record):
    if error:
        sys.exit(f"not published: {error}")
    print(f"{record.topic()}/{record.partition()}/{record.offset()}")


headers = {"content-type": "application/cloudevents+json"}
producer.produce("vessel-events", key=vessel, value=json.dumps(event), headers=headers, on_delivery=report)
producer.flush()
