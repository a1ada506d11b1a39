package tensorio

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tenon-ml/tenon/internal/dense"
)

func only(dtype dense.DType) []Input {
	return []Input{{Key: "x", DType: dtype, Shape: dense.AnyShape()}}
}

func TestQuickNumbersAgreeWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"0", "-0", "-0.0", "16777217", "9007199254740993", "9223372036854775807",
		"0.0000000000000000000001",
		"18446744073709551616", "0.00000000000000000000000", "1e5", "123456789012345678901234567890.5"}
	for range 20_000 {
		low := float32(random.NormFloat64() * math.Pow10(random.IntN(16)-6))
		halfway := (float64(low) + float64(math.Nextafter32(low, 0))) / 2
		words = append(words, strconv.FormatFloat(halfway, 'f', 16+random.IntN(3), 64),
			strconv.FormatFloat(float64(low), 'f', -1, 64),
			strconv.FormatFloat(halfway, 'f', -1, 64), strconv.FormatFloat(halfway, 'f', random.IntN(24), 64))
	}
	for size, dtype := range map[int]dense.DType{32: dense.Float32, 64: dense.Float64} {
		tensors, _, err := Request(`{"inputs": [` + strings.Join(words, ", ") + `]}`).Tensors(only(dtype))
		if err != nil {
			t.Fatal(err)
		}
		for i, word := range words {
			want, _ := strconv.ParseFloat(word, size)
			if math.Float64bits(tensors[0].Float(i)) != math.Float64bits(want) {
				t.Fatalf("%s as %v is %v, want %v", word, dtype, tensors[0].Float(i), want)
			}
		}
	}
}

func FuzzRequest(f *testing.F) {
	for _, seed := range []string{
		`{"instances": [[1.5, -2], [3e2, 0.12345678901]], "signature_name": "a"}`,
		`{"inputs": {"x": [[], []], "y": "\\"}}`,
		`{"examples": [{"a": [1, true], "b": {"b64": "AA"}}], "context": {}}`, `{"inputs": [1.,2]}`, `{"inputs": 1e+}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _, _ = Request(text).Examples()
		signature := Request(text).Signature()
		tensors, inRows, err := Request(text).Tensors(only(dense.Float32))
		lenient := strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || c == 'N' || c == 'I' })
		if err != nil || lenient {
			return
		}
		var members map[string]json.RawMessage
		if err := json.Unmarshal([]byte(text), &members); err != nil {
			t.Fatalf("took what is not JSON: %v", err)
		}
		var want string
		if _ = json.Unmarshal(members[signatureKey], &want); signature != want {
			t.Errorf("the signature is %q, want %q", signature, want)
		}
		if tensors[0] != nil {
			if _, err := AppendReply(nil, []Output{{"y", tensors[0]}}, inRows); err != nil {
				t.Error(err)
			}
		}
	})
}

// BenchmarkImageRequest decodes a picture of 224x224x3 as Python's json.dumps writes it.
func BenchmarkImageRequest(b *testing.B) {
	for _, c := range []struct {
		name  string
		dtype dense.DType
		value func() any
	}{
		{"float32", dense.Float32, func() any { return float64(float32(rand.NormFloat64())) }},
		{"rounded", dense.Float32, func() any { return float64(rand.IntN(1000)) / 1000 }},
		{"uint8", dense.Uint8, func() any { return rand.IntN(256) }},
	} {
		list := func(n int, item func() any) any {
			items := make([]string, n)
			for i := range items {
				items[i] = fmt.Sprint(item())
			}
			return "[" + strings.Join(items, ", ") + "]"
		}
		image := list(224, func() any { return list(224, func() any { return list(3, c.value) }) })
		request := Request(fmt.Sprintf(`{"instances": [%s], "signature_name": "serve"}`, image))
		b.Run(c.name, func(b *testing.B) {
			b.SetBytes(int64(len(request)))
			for b.Loop() {
				tensors, _, err := request.Tensors(only(c.dtype))
				if request.Signature() != "serve" || err != nil || tensors[0].Len() != 224*224*3 {
					b.Fatal(tensors, err)
				}
			}
		})
	}
}
