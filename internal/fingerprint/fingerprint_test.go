package fingerprint

import (
	"math"
	"strings"
	"testing"
)

// The values are TensorFlow's hash buckets, out of the most that it allows.
func TestHashesMatchTensorFlow(t *testing.T) {
	for text, want := range map[string][3]uint64{
		"":                      {1936946117179621456, 105434511174508092, 443797209252341628},
		"a":                     {3694432073954588132, 2996632905371535868, 5158252350249958646},
		"Hello, world":          {3718572167069115110, 4457394040870615062, 8565956259293726066},
		strings.Repeat("x", 70): {5457250325824655745, 7155243508829959119, 6083273065814767922},
	} {
		for i, hash := range []uint64{String(text), Murmur(text), Keyed([2]uint64{1, 2}, text)} {
			if got := hash % math.MaxInt64; got != want[i] {
				t.Errorf("hash %d of %q is %d, want %d", i, text, got, want[i])
			}
		}
	}
	if got, want := Cat(5, Bytes([]byte("a")))%math.MaxInt64, uint64(5929359435688109312); got != want {
		t.Errorf("the cross is %d, want %d", got, want)
	}
}
