// Package prometheus shows all that package metrics holds to Prometheus.
//
// The name "/tenon/model/runs" becomes tenon_model_runs, and a counter's ends in _total. One that begins with
// "/tensorflow/" is spelled as TF Serving spells it, as in :tensorflow:serving:request_count. A flag is a gauge of
// 0 or 1, and a text is a gauge of 1 with the label "value".
package prometheus

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	client "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tenon-ml/tenon/metrics"
)

// NewCollector returns a collector for a registry of your own. It also shows metrics that are made later.
func NewCollector() client.Collector { return collector{} }

// Handler returns a page for Prometheus to scrape, with the metrics of Go's runtime and of the process too.
func Handler() http.Handler {
	registry := client.NewRegistry()
	registry.MustRegister(collector{}, collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

type collector struct{}

// Describe promises nothing, since metrics come and go.
func (collector) Describe(chan<- *client.Desc) {}

// Collect leaves out a metric whose new name an earlier one has, since that would fail the whole scrape.
func (collector) Collect(out chan<- client.Metric) {
	taken := map[string]bool{}
	for _, family := range metrics.Collect() {
		name := nameOf(family)
		series := []string{name}
		if family.Kind == metrics.SamplerKind {
			series = append(series, name+"_bucket", name+"_count", name+"_sum")
		}
		if slices.ContainsFunc(series, func(s string) bool { return taken[s] }) {
			continue
		}
		for _, s := range series {
			taken[s] = true
		}
		desc := client.NewDesc(name, text(family.Help), labelsOf(family), nil)
		for _, point := range family.Points {
			metric, err := convert(desc, family.Kind, point)
			if err != nil {
				metric = client.NewInvalidMetric(desc, err)
			}
			out <- metric
		}
	}
}

func convert(desc *client.Desc, kind metrics.Kind, point metrics.Point) (client.Metric, error) {
	labels := make([]string, len(point.Labels))
	for i, label := range point.Labels {
		labels[i] = text(label)
	}
	number, as := 1.0, client.GaugeValue
	switch value := point.Value.(type) {
	case metrics.Histogram:
		buckets, below := map[float64]uint64{}, int64(0)
		for i, bound := range value.Bounds {
			below += value.Buckets[i]
			buckets[bound] = uint64(below)
		}
		return client.NewConstHistogram(desc, uint64(value.Count), value.Sum, buckets, labels...)
	case string:
		labels = append(labels, text(value))
	case bool:
		if !value {
			number = 0
		}
	case int64:
		if number = float64(value); kind == metrics.CounterKind {
			as = client.CounterValue
		}
	}
	return client.NewConstMetric(desc, as, number, labels...)
}

// text quotes what is not UTF-8, which Prometheus refuses.
func text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strconv.Quote(s)
}

func nameOf(family metrics.Family) string {
	if strings.HasPrefix(strings.ReplaceAll(family.Name, ":", "/"), "/tensorflow/") {
		return identifier(family.Name, ':')
	}
	name := identifier(strings.TrimLeft(family.Name, "/"), '_')
	if family.Kind == metrics.CounterKind && !strings.HasSuffix(name, "_total") {
		name += "_total"
	}
	return name
}

// labelsOf returns names that differ from each other, and from those that Prometheus keeps for itself.
func labelsOf(family metrics.Family) []string {
	wanted := family.Labels
	if family.Kind == metrics.StringGaugeKind {
		wanted = append(wanted, "value")
	}
	var names []string
	for _, label := range wanted {
		name := identifier(label, '_')
		for name == "le" || slices.Contains(names, name) || strings.HasPrefix(name, "__") {
			if name += "_"; strings.HasPrefix(name, "__") {
				name = "label" + name
			}
		}
		names = append(names, name)
	}
	return names
}

// identifier puts a filler in place of each character that a name can't have.
func identifier(name string, filler rune) string {
	name = strings.Map(func(c rune) rune {
		if c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' {
			return c
		}
		return filler
	}, name)
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}
