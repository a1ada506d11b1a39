version: v2
inputs:
  - directory: proto
plugins:
  # The plugin's version is that of google.golang.org/protobuf in go.mod.
  - local: [go, run, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: .
    opt: module=github.com/tenon-ml/tenon/internal/pb
