# goreleaser release --snapshot --clean builds the archives into dist/, and publishes nothing.
version: 2
project_name: vessel-projector

builds:
  - main: ./cmd/projector
    binary: projector
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [README.md, CHANGELOG.md, docs/*]

checksum:
  name_template: checksums.txt

# CHANGELOG.md is written by hand.
changelog:
  disable: true
