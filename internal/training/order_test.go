package training

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/internal/ir"
	"github.com/tenon-ml/tenon/internal/plan"
	"github.com/tenon-ml/tenon/nn"
)

func TestWeightsAreDifferentiatedOnTheWayBack(t *testing.T) {
	var products []string
	s := eager.NewScope(plan.Observe(t.Context(), func(n *ir.Node, _ time.Time, _ time.Duration) {
		if n.Op == "MatMul" || n.Op == "FusedMatMul" {
			products = append(products, fmt.Sprint(n.Op, n.Out[0].Shape))
		}
	}))
	w := nn.NewWeights(s, 1)
	model := mlp(w, []int{32, 3, 4, 5})
	train(t, s, eager.Trace(model.step(s, w)).Call, model.batch(s, rand.New(rand.NewPCG(1, 2))))
	want := []string{
		"FusedMatMul[32,4]", "FusedMatMul[32,5]", "FusedMatMul[32,10]",
		"MatMul[5,10]", "MatMul[32,5]", "MatMul[4,5]", "MatMul[32,4]", "MatMul[3,4]",
	}
	if !slices.Equal(products, want) {
		t.Errorf("the products are %v, want %v", products, want)
	}
}
