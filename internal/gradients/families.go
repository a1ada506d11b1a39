package gradients

func addFamilies(t table) {
	addIdentities(t)
}
