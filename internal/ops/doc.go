// Package ops is the contract between an op's definition and whatever runs it.
//
// An op is a [Builder], which reads a [Node]'s attributes once and returns a [Kernel]: a shape rule and the code
// that computes. The rule runs at compile time on what is known then, and again, on real operands, before the first
// run and whenever they change. Outputs whose shapes it gives are allocated for the kernel. A [Step] drives all this,
// for compiled plans and for single ops alike.
//
// Kernels never write their inputs, and keep no tensor of a [Call] without [dense.Tensor.Keep]. The dtypes and
// the number of operands are checked before a kernel sees them; shapes and values are the kernel's to check.
package ops
