package eager

// Limits bound what a graph may take, so that a bad one fails with an error and spares the process. A field that isn't
// positive stands for its default. docs/limits.md has the details.
type Limits struct {
	// Memory is the bytes that one run of a model, a function or an op may hold, besides its inputs and the weights.
	// The default is half of the machine's or the container's memory, and at most 16 GiB.
	Memory int64
	// Nodes is the size of a graph with its calls inlined. The default is 2,000,000.
	Nodes int
	// Depth is how deeply calls and loops may be nested. The default is 256, and the most is 10,000.
	Depth int
}
