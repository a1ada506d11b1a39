//go:build !purego

package gemm

func (c *call) runPaired() { pairedAVX512(c) }

func (b *balancing) run() { balanceAVX512(b) }

//go:noescape
func pairedAVX512(c *call)

//go:noescape
func balanceAVX512(c *balancing)
