// Package nn has the usual layers, initialisers and losses of neural networks, as thin functions over the package op.
//
//	w := nn.NewWeights(s, seed)
//	model := nn.Sequential{
//		nn.NewDense(w, "hidden", 784, 128, nn.WithActivation(op.Relu)),
//		nn.NewDropout(w, "dropout", 0.2),
//		nn.NewDense(w, "logits", 128, 10),
//	}
//	loss := nn.CrossEntropy(s, model.Apply(s, images, nn.Training), labels)
//
// A layer makes its variables at once, in a [Weights], which names and lists them: [Weights.Trainable] is for an
// optimiser, and [Weights.Variables] for a checkpoint. Any function of ops can use layers, and they work the same
// eagerly and in traces.
//
// Weights are float32, channels come last, and the arithmetic and the defaults are those of Keras 3. A layer that is
// made with bad arguments poisons its results, and [Weights.Err] says why.
package nn
