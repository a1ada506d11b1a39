name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  schedule: # A vulnerability is published without any commit.
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  check:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/go.mod
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/tenon
          key: tools-${{ runner.os }}-${{ hashFiles('.ci/run') }}
      - run: .ci/run

  # This needs the database at vuln.go.dev, so it is no step of .ci/run.
  vulnerabilities:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/go.mod
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.10.0 ./...

  release:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [check, vulnerabilities]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/go.mod
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
