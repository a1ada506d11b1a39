//go:build !purego

package gemm

func (c *call) mark() { markAVX2(c) }

func (c *call) runSparse() { sparseAVX2(c) }

//go:noescape
func markAVX2(c *call)

//go:noescape
func sparseAVX2(c *call)
