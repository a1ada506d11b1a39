package gradients

// addLayers has the ops of neural networks.
func addLayers(t table) {
	addActivations(t)
	addSoftmaxes(t)
	addConvolutions(t)
	addPools(t)
	addNormalizations(t)
}
