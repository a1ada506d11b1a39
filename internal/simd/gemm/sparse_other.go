//go:build !amd64 || purego

package gemm

const noSparseKernel = "gemm: only AVX2 has a sparse kernel"

func (*call) mark() { panic(noSparseKernel) }

func (*call) runSparse() { panic(noSparseKernel) }
