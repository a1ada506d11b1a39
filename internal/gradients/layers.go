package gradients

// addLayers has the ops of neural networks.
func addLayers(t table) {
	addActivations(t)
	addSoftmaxes(t)
	addConvolutions(t)
	addPools(t)
	addNormalizations(t)
	addRankings(t)
	addImages(t)
	addQuantizers(t)
	addSamplers(t)
}

// addLinearAlgebra has the ops on whole matrices and signals, other than products.
func addLinearAlgebra(t table) {
	addSolvers(t)
	addDecompositions(t)
	addFourier(t)
}

// addContainers has the ops on what holds tensors, or is made of several.
func addContainers(t table) {
	addLists(t)
	addTensorArrays(t)
	addSparseTensors(t)
	addRaggedTensors(t)
}
