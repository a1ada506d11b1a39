package main

import (
	"slices"

	"github.com/tenon-ml/tenon"
	"github.com/tenon-ml/tenon/eager"
	"github.com/tenon-ml/tenon/grad"
	"github.com/tenon-ml/tenon/nn"
	"github.com/tenon-ml/tenon/op"
	"github.com/tenon-ml/tenon/optim"
	"github.com/tenon-ml/tenon/tensor"
)

type handles = []*eager.Handle

func orPoison(results handles, err error) handles {
	if err != nil {
		return handles{eager.Poison(err)}
	}
	return results
}

// wave returns float32s that are the same at every run.
func wave(s *eager.Scope, sizes ...eager.Operand) *eager.Handle {
	ones := op.Reshape(s, op.Ones(s, tensor.Float32, sizes...), -1)
	return op.Reshape(s, op.Sin(s, op.Cumsum(s, ones, 0)), sizes...)
}

// trained has layers that were trained in Go, and signatures that share them, with a loop, a branch and a gradient.
func trained(s *eager.Scope) []example {
	w := nn.NewWeights(s, 1)
	head := nn.NewDense(w, "head", 4, 3)
	vision := nn.Sequential{
		nn.NewConv2D(w, "conv", 1, 4, 3, nn.WithActivation(op.Relu)), nn.NewBatchNorm(w, "batch norm", 4),
		nn.MaxPool2D(2), nn.GlobalAvgPool2D(), nn.NewDropout(w, "dropout", 0.1), head,
	}
	text := nn.Sequential{
		nn.NewEmbedding(w, "embedding", 10, 4), nn.NewAttention(w, "attention", 4, 2), nn.NewLayerNorm(w, "norm", 4),
		nn.NewLSTM(w, "lstm", 4, 4), nn.LastStep(), head,
	}
	images, words, labels := wave(s, 2, 6, 6, 1), [][]int32{{1, 2, 3}, {9, 0, 4}}, []int32{0, 2}
	adam := optim.NewAdam(s, w.Trainable(), 0.01)
	for range 3 {
		adam.Minimize(s, func(s *eager.Scope) *eager.Handle {
			return nn.CrossEntropy(s, op.Add(s, vision.Apply(s, images, nn.Training),
				text.Apply(s, words, nn.Training)), labels)
		})
	}
	imageSpec := tenon.Spec{Key: "image", DType: tensor.Float32, Shape: tensor.Shape{-1, -1, -1, 1}}
	wordSpec := tenon.Spec{Key: "words", DType: tensor.Int32, Shape: tensor.Shape{-1, -1}}
	return []example{
		{tenon.Endpoint{
			Inputs: []tenon.Spec{wordSpec, imageSpec}, Outputs: []string{"scores", "class"},
			Body: func(s *eager.Scope, in handles) handles {
				logits := op.Add(s, text.Apply(s, in[0], nn.Inference), vision.Apply(s, in[1], nn.Inference))
				return handles{op.Softmax(s, logits), op.ArgMax(s, logits, -1)}
			},
		}, []eager.Operand{words, images}},
		{tenon.Endpoint{
			Key: "gradient", Inputs: []tenon.Spec{wordSpec}, Outputs: []string{"embedding"},
			Body: func(s *eager.Scope, in handles) handles {
				s, tape := grad.Record(s)
				isEmbedding := func(v *eager.Variable) bool { return slices.Equal(v.Shape(), tensor.Shape{10, 4}) }
				embedding := w.Trainable()[slices.IndexFunc(w.Trainable(), isEmbedding)]
				return orPoison(tape.Gradient(text.Apply(s, in[0], nn.Inference), embedding))
			},
		}, []eager.Operand{words}},
	}
}

// stateless has no variables, keys that are no Python names, an open rank, and a signature without inputs.
func stateless() []example {
	digit := func(key string) tenon.Spec { return tenon.Spec{Key: key, DType: tensor.Int32, Shape: tensor.Shape{}} }
	return []example{
		{tenon.Endpoint{
			Inputs: []tenon.Spec{
				{Key: "x.values", DType: tensor.Float64}, {Key: "Flip", DType: tensor.Bool, Shape: tensor.Shape{}},
			},
			Outputs: []string{"y:0", "same"},
			Body: func(s *eager.Scope, in handles) handles {
				return append(orPoison(s.If(in[1],
					func(s *eager.Scope) handles { return handles{op.Neg(s, in[0])} },
					func(*eager.Scope) handles { return in[:1] })), in[0])
			},
		}, []eager.Operand{[][]float64{{1, -2}}, true}},
		{tenon.Endpoint{
			Key: "keywords", Inputs: []tenon.Spec{digit("a.z"), digit("a_b"), digit("class"), digit("_x")},
			Outputs: []string{"digits"},
			Body: func(s *eager.Scope, in handles) handles {
				number := in[0]
				for _, next := range in[1:] {
					number = op.Add(s, op.Mul(s, number, 10), next)
				}
				return handles{number}
			},
		}, []eager.Operand{1, 2, 3, 4}},
		{tenon.Endpoint{
			Key: "constant", Outputs: []string{"answer"},
			Body: func(s *eager.Scope, _ handles) handles { return handles{op.Const(s, 42)} },
		}, nil},
	}
}

// tables looks words up in one table of each kind.
func tables(s *eager.Scope) []example {
	words, numbers, pairs := []string{"a", "b"}, []int64{1, 2}, [][]int64{{1, 2}, {3, 4}}
	var made handles
	add := func(kind string, operands []eager.Operand, values eager.Operand, fill string, attrs ...eager.Attr) {
		made = s.Execute(made, kind, operands, append(attrs, eager.Attr{Name: "shared_name", Value: kind},
			eager.Attr{Name: "key_dtype", Value: tensor.String}, eager.Attr{Name: "value_dtype",
				Value: tensor.Int64})...)
		s.Execute(nil, fill, []eager.Operand{made[len(made)-1], words, values})
	}
	add("HashTableV2", nil, numbers, "LookupTableImportV2")
	add("MutableHashTableV2", nil, numbers, "LookupTableInsertV2")
	add("MutableDenseHashTableV2", []eager.Operand{"", "-"}, numbers, "LookupTableInsertV2",
		eager.Attr{Name: "initial_num_buckets", Value: 8})
	add("MutableHashTableOfTensorsV2", nil, pairs, "LookupTableInsertV2",
		eager.Attr{Name: "value_shape", Value: tensor.Shape{2}})
	return []example{{tenon.Endpoint{
		Inputs:  []tenon.Spec{{Key: "word", DType: tensor.String, Shape: tensor.Shape{-1}}},
		Outputs: []string{"static", "mutable", "dense", "pairs"},
		Body: func(s *eager.Scope, in handles) (found handles) {
			for i, missing := range []eager.Operand{int64(-1), int64(-2), int64(-3), []int64{-4, -5}} {
				found = s.Execute(found, "LookupTableFindV2", []eager.Operand{made[i], in[0], missing})
			}
			return found
		},
	}, []eager.Operand{[]string{"b", "c", "a"}}}}
}

// addLoaded adds models that TensorFlow saved, with their weights changed.
func addLoaded(s *eager.Scope, models map[string][]example) error {
	for name, source := range map[string]struct {
		dir   string
		input eager.Operand
	}{
		"recurrent": {"testdata/finetuning/recurrent/model", wave(s, 2, 4, 3)},
		"attention": {"testdata/finetuning/attention/model", [][]int32{{1, 5, 10}}},
		"separable": {"testdata/finetuning/separable/model", wave(s, 2, 7, 7, 2)},
		"control":   {"testdata/finetuning/control/model", wave(s, 3, 3)},
		"assets":    {"testdata/savedmodels/stateful", []string{"one", "zero"}},
	} {
		model, err := tenon.Load(s.Context(), source.dir)
		if err != nil {
			return err
		}
		signature, err := model.Signature(s.Context(), "")
		if err != nil {
			return err
		}
		for _, v := range model.TrainableVariables() {
			v.Assign(s, op.Mul(s, v, 1.25))
		}
		models[name] = []example{{signature.Endpoint(), []eager.Operand{source.input}}}
	}
	return nil
}
