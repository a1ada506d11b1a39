package resource

import (
	"sync/atomic"

	"github.com/tenon-ml/tenon/internal/dense"
)

// Receipt stands for a loan of a variable's value. The zero value stands for none.
type Receipt struct{ loans *atomic.Int32 }

// Return ends the loan, if there is one.
func (r *Receipt) Return() {
	if r.loans != nil {
		r.loans.Add(-1)
		r.loans = nil
	}
}

// Lend makes header a Borrowed snapshot of the value, without copying. Nothing waits for it: until the receipt is
// returned, a change to v leaves that memory alone and goes to a copy.
func (v *Variable) Lend(header *dense.Tensor) (receipt Receipt, err error) {
	err = v.View(func(t *dense.Tensor) error {
		if header.Borrow(t); v.private != nil {
			receipt.loans = v.loans
			v.loans.Add(1)
		}
		return nil
	})
	return receipt, err
}

// reclaim leaves a locked variable's memory to those who have borrowed it.
func (v *Variable) reclaim() {
	if v.private != nil && v.loans.Load() > 0 {
		v.set(v.private.Clone(), nil)
	}
}
