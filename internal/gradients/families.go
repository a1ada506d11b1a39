package gradients

func addFamilies(t table) {
	addIdentities(t)
	addUndifferentiable(t)
	addArithmetic(t)
	addChoices(t)
	addUnary(t)
	addSpecialFunctions(t)
	addConversions(t)
	addReductions(t)
	addProducts(t)
	addEinsum(t)
	addSegments(t)
	addLayouts(t)
	addSlicing(t)
	addGathers(t)
	addPatches(t)
	addRecurrent(t)
	addRareOps(t)
	addLayers(t)
	addLinearAlgebra(t)
	addContainers(t)
}
