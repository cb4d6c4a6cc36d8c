"""A center's portal, on the HTTP API of "projector serve".

    python portal.py URL CENTER list
    python portal.py URL CENTER search TEXT
    python portal.py URL CENTER follow
    python portal.py URL CENTER hide UUID BROKERS

If the server has --tokens, put the center's in VESSEL_TOKEN. Only hide needs a library, to publish.
"""

import http.client
import json
import os
import sys
import time
import uuid
from datetime import datetime, timezone
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen


class Problem(Exception):
    def __init__(self, body):
        super().__init__(body["detail"])
        self.code = body["code"]
        self.passing = body["status"] in (429, 503)


class Center:
    def __init__(self, url, name, token=None):
        self.name = name
        self.url = f"{url.rstrip('/')}/v1/centers/{quote(name, safe='')}"
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def open(self, path, parameters):
        request = Request(f"{self.url}{path}?{urlencode(parameters)}", headers=self.headers)
        try:
            return urlopen(request, timeout=40)  # a stream says something every 15 seconds
        except HTTPError as error:
            raise Problem(json.load(error)) from None

    def get(self, path, **parameters):
        with self.open(path, parameters) as answer:
            return json.load(answer)

    def vessels(self):
        cursor = ""
        while True:
            page = self.get("/vessels", cursor=cursor, limit=500)
            yield from page["vessels"]
            cursor = page["next"]
            if not cursor:
                return

    def changes(self):
        """Yields (event, data), and resumes after an outage. It raises the Problem "lost" if it cannot."""
        last = ""
        while True:
            try:
                with self.open("/changes", {"from": last}) as stream:
                    for event in read_events(stream):
                        data = json.loads(event["data"])
                        if event["event"] == "problem":
                            raise Problem(data)
                        yield event["event"], data
                        last = event.get("id", last)
            except Problem as problem:
                if not problem.passing:
                    raise
            except (OSError, http.client.HTTPException):
                pass
            yield "state", {"live": False, "cause": "reconnecting"}
            time.sleep(1)

    def hide(self, vessel, brokers):
        """Returns once no other center can get the vessel."""
        path = f"/vessels/{vessel}"
        if self.get(path)["creation_center"] != self.name:
            sys.exit("that is another center's vessel")
        receipt = publish_hide(brokers, f"/centers/{quote(self.name)}", vessel)
        if self.get(path, after=receipt)["visibility"] != "creation_center_only":
            sys.exit("not hidden: a later event reveals it")


def read_events(stream):
    event = {}
    for line in stream:
        field, _, value = line.decode().rstrip("\n").partition(": ")
        if field in ("event", "id", "data"):
            event[field] = value
        elif not field and event:
            yield event
            event = {}


def publish_hide(brokers, source, vessel):
    from confluent_kafka import Producer

    event = {
        "specversion": "1.0",
        "id": str(uuid.uuid4()),
        "source": source,
        "type": "vessel.visibility_changed",
        "subject": vessel,
        "time": datetime.now(timezone.utc).isoformat(),
        "data": {"visibility": "creation_center_only"},
    }
    producer = Producer({
        "bootstrap.servers": brokers,
        "enable.idempotence": True,
        "partitioner": "murmur2_random",
        "delivery.timeout.ms": 30_000,
    })
    outcome = []
    producer.produce(
        os.environ.get("PROJECTOR_TOPIC", "vessel-events"), key=vessel, value=json.dumps(event),
        headers={"content-type": "application/cloudevents+json"}, on_delivery=lambda *result: outcome.extend(result))
    producer.flush()
    error, record = outcome
    if error:
        sys.exit(f"not published: {error}")
    return f"{record.topic()}/{record.partition()}/{record.offset()}@{record.timestamp()[1]}"


def main(url, name, *command):
    center = Center(url, name, os.environ.get("VESSEL_TOKEN"))
    match command:
        case ["list"]:
            for vessel in center.vessels():
                print(vessel["uuid"], vessel["name"])
        case ["search", text]:
            for vessel in center.get("/search", q=text, max_age="1s")["vessels"]:
                print(vessel["uuid"], vessel["name"])
        case ["follow"]:
            for event, data in center.changes():
                if event == "change":
                    print(data["uuid"], "is gone" if data["gone"] else data["vessel"]["name"], flush=True)
                elif event == "state":
                    print("live" if data["live"] else f"not live: {data['cause']}", flush=True)
        case ["hide", vessel, brokers]:
            center.hide(str(uuid.UUID(vessel)), brokers)
            print("hidden")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except (Problem, OSError) as failure:
        sys.exit(str(failure))
