package prometheus_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tenon-ml/tenon/metrics"
	"github.com/tenon-ml/tenon/metrics/prometheus"
)

func scrape(handler http.Handler) string {
	page := httptest.NewRecorder()
	handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return page.Body.String()
}

func Example() {
	orders := metrics.NewCounter("/shop/orders", "Orders that were taken.", "country")
	defer orders.Delete()
	orders.Cell("NZ").Add(2)

	for line := range strings.Lines(scrape(prometheus.Handler())) {
		if strings.HasPrefix(line, "shop") {
			fmt.Print(line)
		}
	}
	// Output: shop_orders_total{country="NZ"} 2
}

// cell returns a cell of a metric that lasts as long as the test.
func cell[C any](t *testing.T, m *metrics.Metric[C], values ...string) *C {
	t.Cleanup(m.Delete)
	return m.Cell(values...)
}

// wantPage registers the collector first, and scrapes when the test has made its metrics.
func wantPage(t *testing.T, fill func(), want string) {
	registry := client.NewPedanticRegistry()
	registry.MustRegister(prometheus.NewCollector())
	fill()
	got := ""
	for line := range strings.Lines(scrape(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))) {
		if !strings.HasPrefix(line, "# HELP") {
			got += line
		}
	}
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestEveryKindIsShown(t *testing.T) {
	wantPage(t, func() {
		cell(t, metrics.NewCounter("/tensorflow/serving/request_count", "", "model_name"), "m").Add(3)
		cell(t, metrics.NewIntGauge("/a/depth", "")).Set(-4)
		cell(t, metrics.NewBoolGauge("/a/off", ""))
		cell(t, metrics.NewBoolGauge("/a/on", "")).Set(true)
		cell(t, metrics.NewStringGauge("/a/version", "")).Set("1.2")
		seconds := cell(t, metrics.NewSampler("/a/seconds", "", []float64{1, 2}))
		for _, value := range []float64{0.5, 1.5, 1.5, 7} {
			seconds.Add(value)
		}
	}, `# TYPE :tensorflow:serving:request_count counter
:tensorflow:serving:request_count{model_name="m"} 3
# TYPE a_depth gauge
a_depth -4
# TYPE a_off gauge
a_off 0
# TYPE a_on gauge
a_on 1
# TYPE a_seconds histogram
a_seconds_bucket{le="1"} 1
a_seconds_bucket{le="2"} 3
a_seconds_bucket{le="+Inf"} 4
a_seconds_sum 10.5
a_seconds_count 4
# TYPE a_version gauge
a_version{value="1.2"} 1
`)
}

func TestOddNamesAndValuesDoNotSpoilAScrape(t *testing.T) {
	wantPage(t, func() {
		cell(t, metrics.NewIntGauge("9 é", "\xff", "a b", "a-b", "__name__", "le"), "\"}\n", "\xff")
		cell(t, metrics.NewStringGauge("", "", "value", "", ""))
		cell(t, metrics.NewSampler("/b", "", nil))
		cell(t, metrics.NewIntGauge("/b/count", ""))
		cell(t, metrics.NewIntGauge("b", ""))
	}, `# TYPE _ gauge
_{_="",label__="",value="",value_=""} 1
# TYPE _9__ gauge
_9__{a_b="\"}\n",a_b_="\"\\xff\"",label__name___="",le_=""} 0
# TYPE b histogram
b_bucket{le="+Inf"} 0
b_sum 0
b_count 0
`)
}
