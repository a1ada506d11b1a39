// The test data is a module of its own so that it stays out of the zip that `go get` downloads.
module github.com/tenon-ml/tenon/testdata

go 1.26.0
