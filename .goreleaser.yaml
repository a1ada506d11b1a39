# Builds the command for a tag. Go stamps the tag into the binary, where `tenon version` reads it.
version: 2
project_name: tenon

builds:
  - main: ./cmd/tenon
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, docs/*, examples/digits/model/**/*, examples/digits/seven.png]

checksum:
  name_template: checksums.txt

release:
  github: {owner: tenon-ml, name: tenon}
  draft: true
  prerelease: auto
