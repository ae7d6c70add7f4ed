package replica

// ForgetAll drops every copy and delivery from this tab's memory. The store is the caller's to wipe.
func (r *Replica) ForgetAll() {
	r.catalog.drop(func(*listing) bool { return true })
	for _, table := range r.Deliveries.All {
		table.Forget(table.Last)
	}
}
