package gradients

import (
	"testing"

	"github.com/tenon-ml/tenon/eager"
)

func TestGradientsAreSummedEarlyOnlyIfManyAndLarge(t *testing.T) {
	s := eager.NewScope(t.Context())
	small, large := s.Handle(1.0), execute(s, "Fill", []int{mostWaitingBytes/4/(mostWaiting+1) + 1}, 1.0)
	for _, c := range []struct {
		part             *eager.Handle
		arrived, waiting int
	}{{small, 50, 50}, {large, mostWaiting, mostWaiting}, {large, mostWaiting + 1, 1}} {
		var m summand
		for range c.arrived {
			m.add(s, c.part)
		}
		waiting := len(m.parts)
		total, err := eager.Item[float32](execute(s, "Min", execute(s, "Reshape", m.total(s), []int{-1}), 0))
		if waiting != c.waiting || total != float32(c.arrived) || err != nil {
			t.Errorf("of %d, %d wait and the sum is %v (%v)", c.arrived, waiting, total, err)
		}
	}
}
