//go:build !amd64 || purego

package gemm

const noPairedKernel = "gemm: only AVX-512 has a paired kernel"

func (*call) runPaired() { panic(noPairedKernel) }

func (*balancing) run() { panic(noPairedKernel) }
