package metrics_test

import (
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-ml/tenon/metrics"
)

func Example() {
	requests := metrics.NewCounter("/shop/requests", "Requests that were answered.", "route")
	defer requests.Delete()
	requests.Cell("checkout").Add(5)
	since := metrics.NewReader("/shop/requests")
	requests.Cell("checkout").Add(2)
	fmt.Println(since.Read("checkout"))
	for _, family := range metrics.Collect() {
		fmt.Println(family.Name, family.Labels, family.Points)
	}
	// Output:
	// 2
	// /shop/requests [route] [{[checkout] 7}]
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Error(difference)
	}
}

func TestEachTupleHasOneCell(t *testing.T) {
	m := metrics.NewCounter("/pairs", "", "x", "y")
	defer m.Delete()
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 1000 {
				m.Cell("a", "bc").Add(2)
				m.Cell("ab", "c", "ignored").Add(-1)
				m.Cell("a").Add(1)
			}
		})
	}
	group.Wait()
	same(t, metrics.Collect()[0].Points, []metrics.Point{
		{Labels: []string{"a", ""}, Value: int64(4000)}, {Labels: []string{"a", "bc"}, Value: int64(8000)},
		{Labels: []string{"ab", "c"}, Value: int64(0)},
	})
	same(t, testing.AllocsPerRun(100, func() { m.Cell("a", "bc").Add(1) }), 0.0)
}

func TestGaugesAreCollectedWithTheirKinds(t *testing.T) {
	level, flag := metrics.NewIntGauge("/a", ""), metrics.NewBoolGauge("/b", "")
	text := metrics.NewStringGauge("/c", "Help.")
	defer level.Delete()
	defer flag.Delete()
	defer text.Delete()
	same(t, []any{level.Cell().Value(), flag.Cell().Value(), text.Cell().Value()}, []any{int64(0), false, ""})
	level.Cell().Set(9)
	level.Cell().Add(-13)
	flag.Cell().Set(true)
	text.Cell().Set("ready")
	only := func(value any) []metrics.Point { return []metrics.Point{{Labels: []string{}, Value: value}} }
	same(t, metrics.Collect(), []metrics.Family{
		{Name: "/a", Kind: metrics.IntGaugeKind, Points: only(int64(-4))},
		{Name: "/b", Kind: metrics.BoolGaugeKind, Points: only(true)},
		{Name: "/c", Help: "Help.", Kind: metrics.StringGaugeKind, Points: only("ready")},
	})
}

func TestAValueOnABoundGoesHigher(t *testing.T) {
	m := metrics.NewSampler("/sizes", "", append(metrics.Exponential(1, 2, 4), 2, math.Inf(1), math.NaN()))
	defer m.Delete()
	bounds := []float64{1, 2, 4, 8}
	same(t, m.Cell().Value(), metrics.Histogram{Bounds: bounds, Buckets: make([]int64, 5)})
	for _, value := range []float64{2, 50, math.NaN(), 8} {
		m.Cell().Add(value)
	}
	same(t, m.Cell().Value(), metrics.Histogram{
		Count: 3, Sum: 60, SumSquares: 2568, Min: 2, Max: 50, Bounds: bounds, Buckets: []int64{0, 0, 1, 0, 2},
	})
}

func TestTheLatestMetricHasTheName(t *testing.T) {
	early := metrics.NewReader("/name")
	first := metrics.NewCounter("/name", "", "kind")
	first.Cell("a").Add(5)
	late := metrics.NewReader("/name")
	same(t, []int64{early.Read("a"), late.Read("a"), early.Read("b"), early.Read(), early.Read("a", "")},
		[]int64{5, 0, 0, 0, 0})
	second := metrics.NewCounter("/name", "", "kind")
	second.Cell("a").Add(1)
	first.Delete()
	same(t, late.Read("a"), int64(1))
	second.Delete()
	same(t, late.Read("a"), int64(0))
	same(t, len(metrics.Collect()), 0)
}

func BenchmarkCounter(b *testing.B) {
	m := metrics.NewCounter("/benchmark", "", "kind")
	defer m.Delete()
	b.Run("kept", func(b *testing.B) {
		for cell := m.Cell("a"); b.Loop(); {
			cell.Add(1)
		}
	})
	b.Run("found", func(b *testing.B) {
		for b.Loop() {
			m.Cell("a").Add(1)
		}
	})
}
