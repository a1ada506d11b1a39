package gradients

func addFamilies(t table) {
	addIdentities(t)
	addLayers(t)
	addLists(t)
}
