CREATE KEYSPACE IF NOT EXISTS {{.Keyspace}}
  WITH replication = {'class': 'NetworkTopologyStrategy', {{.Replication}}};

-- The keyspace's own settings. Format 0 is a migration that has not finished.
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.keyspace_record (
  singleton boolean,
  format int,
  id uuid,
  indexing text,
  departure_ttl int,
  topic text,
  data_center text,
  readers_keyspace text,
  copying_from text,
  PRIMARY KEY ((singleton))
);

INSERT INTO {{.Keyspace}}.keyspace_record (singleton, format, id, indexing, departure_ttl)
  VALUES (true, 0, uuid(), '{{.Indexing}}', {{.TTL}}) IF NOT EXISTS;

-- Q1. Vessels visible to a center
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.vessels (
  scope text,
  uuid uuid,
  name text,
{{- if .Native}}
  folded_name text,
{{- end}}
  category text,
  visibility text,
  creation_center text,
  last_departure_port text,
  last_departure_time timestamp,
  PRIMARY KEY ((scope), uuid)
);

-- Q2. One vessel
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.vessels_by_uuid (
  uuid uuid,
  name text,
  category text,
  visibility text,
  creation_center text,
  last_departure_port text,
  last_departure_time timestamp,
  PRIMARY KEY ((uuid))
);

-- Q3. Vessels by name fragment
{{- if .Native}}
CREATE CUSTOM INDEX IF NOT EXISTS vessels_folded_name ON {{.Keyspace}}.vessels (folded_name)
  USING 'org.apache.cassandra.index.sasi.SASIIndex' WITH OPTIONS = {'mode': 'CONTAINS'};
{{- else}}
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.vessels_by_name (
  scope text,
  initial text,
  suffix text,
  uuid uuid,
  PRIMARY KEY ((scope, initial), suffix, uuid)
);
{{- end}}

-- Q4. Vessels by category
{{- if .Native}}
CREATE MATERIALIZED VIEW IF NOT EXISTS {{.Keyspace}}.vessels_by_category AS
  SELECT scope, category, uuid, name, visibility, creation_center, last_departure_port, last_departure_time
  FROM {{.Keyspace}}.vessels
  WHERE scope IS NOT NULL AND category IS NOT NULL AND uuid IS NOT NULL
  PRIMARY KEY ((scope, category), uuid);
{{- else}}
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.vessels_by_category (
  scope text,
  category text,
  uuid uuid,
  name text,
  visibility text,
  creation_center text,
  last_departure_port text,
  last_departure_time timestamp,
  PRIMARY KEY ((scope, category), uuid)
);
{{- end}}

-- Q5. Recent departures from a port
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.vessels_by_departure_port (
  last_departure_port text,
  last_departure_time timestamp,
  uuid uuid,
  name text,
  category text,
  visibility text,
  creation_center text,
  PRIMARY KEY ((last_departure_port), last_departure_time, uuid)
) WITH CLUSTERING ORDER BY (last_departure_time DESC, uuid ASC)
  AND default_time_to_live = {{.TTL}};

-- Each vessel's merged facts, and the writes to it that have not settled.
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.journal (
  uuid uuid,
  state blob,
  stamp bigint,
  pending map<blob, blob>,
  PRIMARY KEY ((uuid))
);

-- How far each partition has been projected.
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.checkpoints (
  topic text,
  partition int,
  next_offset bigint,
  fingerprint text,
  seen_at timestamp,
  current_at timestamp,
  PRIMARY KEY ((topic), partition)
);

-- Refused records. Era 0 is the present topic, 1 the topic that it replaced.
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.dead_letters (
  era int,
  partition int,
  offset bigint,
  reason text,
  subject uuid,
  dismissed boolean,
  recorded_at timestamp,
  key blob,
  headers text,
  value blob,
  cut boolean,
  PRIMARY KEY ((era, partition, offset))
);

-- The dead letters of each vessel.
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.dead_letters_by_subject (
  subject uuid,
  era int,
  partition int,
  offset bigint,
  PRIMARY KEY ((subject), era, partition, offset)
);

-- Bitmaps of the offsets that were refused, and of those since dealt with.
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.dead_letter_offsets (
  era int,
  partition int,
  block bigint,
  closed boolean,
  offsets blob,
  PRIMARY KEY ((era, partition), block, closed, offsets)
);

-- The format of the tables that only the projector uses.
CREATE TABLE IF NOT EXISTS {{.Keyspace}}.write_format (
  singleton boolean,
  format int,
  PRIMARY KEY ((singleton))
);

UPDATE {{.Keyspace}}.keyspace_record SET format = 1 WHERE singleton = true IF format = 0;
