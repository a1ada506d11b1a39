module github.com/tenon-ml/tenon/tools

go 1.26.8

require (
	github.com/mmcloughlin/avo v0.6.0
	golang.org/x/arch v0.33.0
	golang.org/x/mod v0.44.0
	golang.org/x/tools v0.54.0
)

require (
	github.com/tetratelabs/wazero v1.12.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

tool github.com/tetratelabs/wazero/cmd/wazero
