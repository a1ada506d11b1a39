// Package tenon loads TensorFlow models and runs them, in pure Go.
//
//	model, err := tenon.Load(ctx, "resnet50/")
//	images, err := tensor.FromSlice(pixels, 1, 224, 224, 3)
//	out, err := model.Run(ctx, tenon.Tensors{"image": images})
//	scores, err := tensor.Data[float32](out["logits"])
//
// A model is safe for concurrent use, lives in Go's heap and needs no Close. Every error has a code, which
// [github.com/tenon-ml/tenon/status.CodeOf] reads.
package tenon
